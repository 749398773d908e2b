"""The labs: what a student's notebook talks to, and what a lab is written with.

Names are imported when first used, since marking starts a process for each notebook.
"""

import lazy_loader

__getattr__, *_ = lazy_loader.attach_stub(__name__, __file__)
# The other names of __init__.pyi are for the packages above.
__all__ = [
    "Capture",
    "Function",
    "Lab",
    "Mistake",
    "Plan",
    "Question",
    "compare",
    "numbers",
    "require",
]
__dir__ = __all__.copy
