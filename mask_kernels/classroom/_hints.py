"""How a check says that a function is wrong, and what the mistake is likely to be."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

NO_RETURN = "The result is None. Is the `return` missing?"


class Mistake(AssertionError):
    """A failed check. Its message is the hint."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, which would lead into the check."""
        return [f"Not yet. {self}"]


def numbers(got: Any, shape: tuple[int, ...] = ()) -> NDArray[np.float64]:
    """What a student's function returned, if it is finite numbers in that shape."""
    if got is None or (isinstance(got, list) and got and all(each is None for each in got)):
        raise Mistake(NO_RETURN)
    wanted = f"have the shape {shape}" if shape else "be one number"
    try:
        array = np.asarray(got)
    except ValueError:
        raise Mistake(f"The result should {wanted}, and its parts differ in length.") from None
    if array.dtype.kind not in "biuf":
        raise Mistake(f"The result should {wanted}, and is {reprlib.repr(got)}.")
    if array.shape != shape:
        found = f"has the shape {array.shape}" if array.ndim else "is one number"
        raise Mistake(f"The result should {wanted}, and {found}. {_advice(got, array, shape)}")
    if not np.isfinite(array).all():
        raise Mistake("The result holds a nan or an infinity. Look for 0 / 0, or a logarithm of 0.")
    return array.astype(float)


def _advice(got: Any, array: NDArray[Any], shape: tuple[int, ...]) -> str:
    if array.shape == shape[::-1]:
        return "Transpose it."
    if array.size == math.prod(shape):
        return "It has as many entries as it should, so reshape it."
    if isinstance(got, tuple):
        return "Return that one thing alone."
    if array.ndim == len(shape):
        return "Look at what each axis runs over, and where each range starts and ends."
    if array.ndim > len(shape):
        return "There is an axis too many. Is a last sum, mean or selection missing?"
    return "An axis is missing. Does a sum or a mean lack `axis=`, or a loop keep only one result?"


def compare(
    got: Any,
    wanted: ArrayLike,
    likely: Mapping[str, ArrayLike] | None = None,
    otherwise: str = "The values are not the right ones.",
    tolerance: float = 1e-4,
) -> None:
    """Pass if `got` is `wanted`, to within `tolerance` times its largest magnitude.

    `likely` maps each hint to what that mistake would give.
    """
    array = numbers(got, np.shape(wanted))

    def is_near(values: ArrayLike) -> bool:
        size = np.abs(np.asarray(values, float)).max()
        return bool(np.abs(array - np.asarray(values)).max() <= tolerance * size)

    if not is_near(wanted):
        hints = (hint for hint, wrong in (likely or {}).items() if is_near(wrong))
        raise Mistake(next(hints, otherwise))


def require(circuit: Any, notion: str, hint: str, **options: Any) -> None:
    """Pass if the verifier proves it. Otherwise its witness comes before the hint."""
    from ..probing import verify

    if not (verdict := verify(circuit, notion, time_limit=20, **options)):
        raise Mistake(f"{verdict!r}\n{hint}")


def unreadable(name: str, error: Exception) -> Mistake:
    """For a check that itself failed, as it may on a result of a kind that nobody foresaw."""
    return Mistake(
        f"The check cannot work with what `{name}` returned ({type(error).__name__}: {error}). "
        "Compare its type and shape with the task."
    )
