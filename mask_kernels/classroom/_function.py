"""A student's function as a check sees it, which is the same in her notebook and in marking."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..circuits import Circuit, GadgetError
from ..fields import GF
from ..words import Words
from ._hints import NO_RETURN, Mistake
from ._plain import circuit_from_plain, circuit_to_plain, from_plain, to_plain


@dataclass(frozen=True)
class Request:
    """A call of her function, or with `recording` the arguments of `Function.record`."""

    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    recording: tuple[int, int | None, GF | Words | None] | None = None

    def with_each(self, change: Callable[[Any], Any]) -> "Request":
        keywords = {name: change(value) for name, value in self.keywords.items()}
        return Request(tuple(map(change, self.arguments)), keywords, self.recording)


class Function:
    """Stands in for a student's function, which during marking runs in another process.

    Call it as you would hers. She gets copies of the arguments, and her result comes back as
    numbers, text, bytes, arrays, lists, tuples or dicts. A function among the arguments stays with
    the check, and she can call it. For a NumPy generator she gets a new one, seeded from it.
    """

    def __init__(self, name: str, ask: Callable[[Request], Any]) -> None:
        self.name = name
        self._ask = ask

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return from_plain(self._ask(Request(arguments, keywords).with_each(_unrevealing)))

    def record(
        self,
        inputs: int,
        n_shares: int | None = None,
        field: GF | Words | None = None,
        outputs: int = 1,
        **parameters: Any,
    ) -> Circuit:
        """Her gadget as a circuit, as by `Circuit.record`.

        Without `n_shares` she takes and returns unshared values, and gets no `rand`.
        """
        plain = self._ask(Request((), parameters, (inputs, n_shares, field)))
        like = Circuit.record(lambda *sharings: sharings[0], inputs, n_shares or 1, field=field)
        circuit = circuit_from_plain(plain, self.name, like)
        if (found := len(circuit.outputs)) != outputs:
            raise Mistake(f"Return {outputs} list(s) of shares; got {found}.")
        return circuit


def _unrevealing(argument: Any) -> Any:
    """The check's generator would tell her the secrets that it draws next."""
    if isinstance(argument, np.random.Generator):
        return np.random.default_rng(argument.integers(2**63, size=2))
    return argument


def perform(name: str, function: Any, request: Request) -> Any:
    """Run her function where it lives, and return its result as plain data."""
    if not callable(function):
        raise Mistake(f"`{name}` is no longer a function. Run the cell that defines it again.")
    try:
        if request.recording is None:
            return to_plain(function(*request.arguments, **request.keywords))
        return circuit_to_plain(_recorded(function, *request.recording, request.keywords))
    except NotImplementedError:
        raise Mistake(
            f"Put your code in the place of `raise NotImplementedError()` in `{name}` and the "
            "functions that it calls, and run their cells again."
        ) from None
    except GadgetError as error:
        raise Mistake(_for_a_student(str(error))) from None


def _for_a_student(refusal: str) -> str:
    """The recorder also advises on arguments that are the check's to give."""
    if refusal.endswith("got None."):
        return NO_RETURN
    if "a share or a constant; got <" in refusal:
        return f"{refusal.partition('; got <')[0]}. For a random, call `rand()`, with brackets."
    return re.sub(r" (If the output has another encoding|Set inputs=).*", "", refusal)


def _recorded(
    function: Any, inputs: int, n_shares: int | None, field: Any, parameters: dict[str, Any]
) -> Circuit:
    if n_shares is not None:
        return Circuit.record(function, inputs, n_shares, field=field, **parameters)

    def unshared(*sharings: Any) -> list[Any]:
        result = function(*(share for (share,) in sharings), **parameters)
        if result is None or isinstance(result, list | tuple):
            raise Mistake(NO_RETURN if result is None else "Return one word. It has no shares yet.")
        return [result]

    # The inputs of the circuit are named after her arguments.
    slots = [*inspect.signature(function).parameters][:inputs]
    slots = slots if len(slots) == inputs else [f"in{k}" for k in range(inputs)]
    unshared.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter(slot, inspect.Parameter.POSITIONAL_ONLY) for slot in slots]
    )
    return Circuit.record(unshared, inputs, 1, field=field)
