"""The labs: what a student's notebook talks to, and what a lab is written with.

Names are imported when first used, since marking starts a process for each notebook.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
