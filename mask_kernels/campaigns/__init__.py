"""Fixed-against-random campaigns on emulated firmware, and reports of where it leaks."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
