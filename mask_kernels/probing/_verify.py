"""The one entry to all the notions."""

import reprlib
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

from .._checks import one_of, whole_number
from ..circuits import Circuit
from ..circuits.ports import privacy_order
from ._clock import Clock, OutOfTime
from ._correctness import check_correctness
from ._interference import check_probing, check_simulation
from ._oracle import ENGINES
from ._probes import checked_model
from ._question import Question
from ._system import MAX_VARIABLES, MAX_WIRES, flat_circuit, secret_values
from ._uniformity import FreeSni, check_uniformity
from ._verdict import NOTIONS, Verdict

_MAX_WIRES_FOR_CORRECTNESS = 100_000
_OTHER_SPELLINGS = {"correctness": "correct", "uniformity": "uniform", "freesni": "free-sni"}


def verify(
    circuit: Circuit,
    notion: str,
    order: int | None = None,
    *,
    model: str = "value",
    function: Callable[..., Any] | None = None,
    secrets: Iterable[int] | None = None,
    engine: str = "auto",
    time_limit: float | None = 60,
) -> Verdict:
    """Prove or refute that `circuit` has a property. The verdict's `status` says which.

    `notion` is "probing", "ni", "sni", "free-sni" or "pini", against `order` probes, by default as
    many as the inputs' encoding withstands; "uniform"; or "correct", which needs the unmasked
    `function`. `model` is "value", "transition", "glitch" or "glitch+transition". `secrets` lists
    the values that a secret can take, if not all. `engine` is "linear", "exhaustive", or "auto"
    for both. After `time_limit` seconds, if that is not None, the status is "undecided".

    >>> from mask_kernels.gadgets.boolean import isw_multiply
    >>> verify(Circuit.record(isw_multiply, n_shares=3), "sni")
    proved: isw_multiply is 2-SNI over GF(2), with value probes.
    By linear algebra.
    """
    if isinstance(notion, str):
        notion = notion.lower().replace("_", "-").replace(" ", "-")
        notion = _OTHER_SPELLINGS.get(notion, notion)
    notion = one_of(notion, "notion", NOTIONS)
    flat = flat_circuit(circuit, _MAX_WIRES_FOR_CORRECTNESS if notion == "correct" else MAX_WIRES)
    model, engine = checked_model(flat, model), one_of(engine, "engine", ENGINES)
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
        raise ValueError(f"time_limit must be seconds, or None; got {reprlib.repr(time_limit)}.")
    if (notion == "correct") != callable(function):
        raise ValueError(
            "'correct', and no other notion, takes the unmasked function, as in "
            "verify(circuit, 'correct', function=lambda a, b: a * b)."
        )
    if secrets is not None and notion not in ("probing", "uniform", "correct"):
        raise ValueError(f"{notion!r} is about all values of the shares, so it takes no secrets=.")
    if notion in ("correct", "uniform"):
        if order is not None or model != "value":
            raise ValueError(f"{notion!r} places no probes, so it takes no order and no model.")
    elif order is None:
        order = max(min(privacy_order(port.encoding) for port in flat.inputs), 1)
    else:
        order = whole_number(order, "order", 1, MAX_VARIABLES)

    with Clock(time_limit, f"Verifying {flat.name}") as clock:
        question = Question(flat, notion, order, model, engine, secret_values(flat, secrets), clock)
        try:
            if function is not None:
                return check_correctness(question, function)
            if notion == "free-sni":
                return FreeSni(question).check()
            checks = {"uniform": check_uniformity, "probing": check_probing}
            return checks.get(notion, check_simulation)(question)
        except OutOfTime:
            return question.undecided(f"The time_limit of {time_limit:g} s ran out.")
