"""Each chapter's explorers and pictures: they wire controls to the library and to its charts."""

from ..charts.parts.explorer import Choice, Explorer, Slider
from ._source import source

__all__ = ["Choice", "Explorer", "Slider", "source"]
