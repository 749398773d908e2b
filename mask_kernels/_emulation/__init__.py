"""The leakage model and its two engines: Unicorn, one run at a time, and the vector replay.

The virtual board and campaigns are the ways in. Names load on first use, and most need the extra
`board`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
