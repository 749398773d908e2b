"""Flash firmware and capture traces, on a ChipWhisperer or a virtual one."""

import lazy_loader

__getattr__, *_ = lazy_loader.attach_stub(__name__, __file__)
# The other names of __init__.pyi are for the packages above.
__all__ = ["connect", "listing"]
__dir__ = __all__.copy
