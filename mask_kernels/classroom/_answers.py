"""An answer to a challenge, from the forms in which students have it to the line that is marked."""

import re
import reprlib
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

Answer = bytes | int

HANDED_IN = "Handed in for lab"
ANSWER_LINE = re.compile(rf"(?m)^{HANDED_IN} (\d\d?): (\w+) = (\w{{0,4096}}(?: or \w{{1,4096}})?)$")
# Nobody hits on this many digits by chance.
_UNGUESSABLE = 8


def spelt(answer: Answer) -> str:
    """Bytes in hexadecimal, and a number in decimal."""
    return answer.hex() if isinstance(answer, bytes) else str(answer)


def as_answer(name: str, value: Any) -> Answer:
    """A whole number as an int, and bytes or a list of them as bytes."""
    try:
        if isinstance(value, bytes | bytearray):
            return bytes(value)
        if isinstance(value, Real) or getattr(value, "shape", None) == ():
            return _whole(value)
        if not isinstance(value, set | dict | str):
            # One by one, since bytes() of an array of wide integers would give its memory.
            return bytes(map(_whole, np.ravel(value) if hasattr(value, "shape") else value))
    except (TypeError, ValueError, OverflowError):
        pass
    raise _refusal(name, value)


def handed_in(name: str, value: Any, like: Answer) -> str:
    """`value` as an answer of the same kind as `like` is spelt."""
    if isinstance(value, str):
        groups = [group.removeprefix("0x") for group in re.findall(r"[^\s:,]+", value.lower())]
        digits = "".join(group.zfill(2 * (len(groups) > 1)) for group in groups)
        if not re.fullmatch("[0-9a-f]+", digits):
            raise _refusal(name, value)
        if isinstance(like, int) and value.strip().isdecimal() and int(digits) > 9:
            # Nothing says which base was meant, so the marker takes either.
            return f"{int(digits)} or {int(digits, 16):#x}"
        is_number = (
            isinstance(like, int) or len(digits) % 2 or (len(groups) == 1 and "0x" in value.lower())
        )
        value = int(digits, 16) if is_number else bytes.fromhex(digits)
    answer = as_answer(name, value)
    if isinstance(like, int):
        return spelt(int.from_bytes(answer) if isinstance(answer, bytes) else answer)
    if isinstance(answer, int):
        answer = answer.to_bytes(max(len(like), (answer.bit_length() + 7) // 8))
    if len(answer) != len(like):
        raise ValueError(f"{name} must have {len(like)} bytes; got {len(answer)}.")
    return spelt(answer)


def is_right(given: str, wanted: str, like: Answer) -> bool:
    """Whether the text of a saved line is the answer `wanted`."""
    if given == wanted or not (isinstance(like, int) and wanted.isdecimal()):
        return given == wanted
    if either := re.fullmatch(r"(\d+) or 0x\1", given):
        return either[1] in (wanted, f"{int(wanted):x}")
    # The first release printed a number in hexadecimal if it came as text or as bytes.
    is_hexadecimal = len(given) >= _UNGUESSABLE or not given.isdecimal()
    return is_hexadecimal and given.lstrip("0") == f"{int(wanted):x}"


def are_from(
    given: Mapping[str, str], answers: Mapping[str, str], like: Mapping[str, Answer]
) -> bool:
    """Whether something in `given` can only have come from the challenge that has `answers`."""
    return any(
        len(wanted) >= _UNGUESSABLE and is_right(given[name], wanted, like[name])
        for name, wanted in answers.items()
        if name in given and name in like
    )


def _whole(number: Any) -> int:
    if isinstance(number, str) or (whole := int(number)) < 0:
        raise ValueError
    if isinstance(number, Real | np.ndarray) and whole != number:
        raise ValueError
    return whole


def _refusal(name: str, value: Any) -> ValueError:
    return ValueError(
        f"{name} must be a whole number from 0 up, bytes, a list of numbers from 0 to 255 or "
        f"hexadecimal text; got {reprlib.repr(value)}."
    )
