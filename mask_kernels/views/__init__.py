"""Each chapter's explorers and pictures: they wire controls to the library and to its charts."""

import pkgutil

import lazy_loader

from ..charts.parts.explorer import Choice, Explorer, Slider
from ._source import source

# A chapter's module loads on first use, as in `mk.views.moments.explorer()`.
__getattr__, *_ = lazy_loader.attach(
    __name__, [each.name for each in pkgutil.iter_modules(__path__)]
)

__all__ = ["Choice", "Explorer", "Slider", "source"]
