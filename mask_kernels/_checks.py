"""Argument checks that many functions share. Each error names what came and what was expected."""

import reprlib
from collections.abc import Collection
from numbers import Integral
from typing import Any

# Of one capture or campaign.
MAX_TRACES = 10**9


def whole_number(value: Any, name: str, least: int, most: int | None = None) -> int:
    """`value` as an int, if it is a whole number from `least` to `most`."""
    span = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number {span}; got {reprlib.repr(value)}.")
    number = int(value)
    if number < least or (most is not None and number > most):
        raise ValueError(f"{name} must be a whole number {span}; got {number:,}.")
    return number


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    """`value` in lower case, if it is one of `choices`."""
    if not isinstance(value, str) or value.lower() not in choices:
        listed = ", ".join(repr(choice) for choice in choices)
        raise ValueError(f"{name} must be one of {listed}; got {reprlib.repr(value)}.")
    return value.lower()
