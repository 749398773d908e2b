"""Fixed-against-random campaigns on emulated firmware, and reports of where it leaks."""

from ._campaign import campaign, open_campaign

__all__ = ["campaign", "open_campaign"]
