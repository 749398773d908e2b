"""Masked ciphers: Cython kernels around the C cores in `firmware/schemes/`."""

import lazy_loader

__getattr__, *_ = lazy_loader.attach_stub(__name__, __file__)
# The other names of __init__.pyi are for the packages above.
__all__ = ["cipher", "list_ciphers"]
__dir__ = __all__.copy
