"""Ways to split a secret into shares."""

from ._boolean_words import BooleanWords as BooleanWords
from .base import Encoding
from .inner_product import Boolean, InnerProduct
from .multiplicative import Multiplicative
from .polynomial import Packed, Shamir

__all__ = ["Boolean", "Encoding", "InnerProduct", "Multiplicative", "Packed", "Shamir"]
