"""Several curves of mutual information in one chart."""

from ..charts.information import curves

__all__ = ["curves"]
