"""The two compilers of "Random Probing Security with Precomputation", for any recorded circuit."""

import reprlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from .._checks import whole_number
from ..circuits import Circuit, Expander, Phases, PublicShareExpander, lowered
from ..circuits.gates import Domain
from . import random_probing
from .random_probing import Parts

Gadget = Callable[..., Any]
MAX_SHARES = 256
_ROLES = ("add", "copy", "multiply", "refresh")
_N_INPUTS = {"add": 2, "multiply": 2}


def expand(
    circuit: Circuit, expansions: int = 1, *, n_shares: int | None = None, **gadgets: Gadget
) -> Circuit:
    """Replace each gate by its gadget, then each gate of the result, `expansions` times in all.

    The base gadgets are the paper's, at `n_shares` (3), except those given as `add`, `copy`,
    `multiply` or `refresh`: functions or circuits. Each wire becomes n_shares^expansions wires.

    >>> product = Circuit.record(lambda a, b: [a[0] * b[0]], n_shares=1)
    >>> [expand(product, k).count().randoms for k in (1, 2, 3)]
    [18, 648, 16362]
    """
    parts = _checked_parts(circuit, expansions, n_shares, gadgets)
    return Expander(circuit.field, _roles(parts)).expand(lowered(circuit))


def precomputable(
    circuit: Circuit, expansions: int = 1, *, n_shares: int | None = None, **gadgets: Gadget
) -> Phases:
    """Expand as `expand` does, add a public share, and cut the result into two phases.

    >>> phases = precomputable(Circuit.record(lambda a, b: [a[0] * b[0]], n_shares=1, field=256))
    >>> phases.stored_words, phases.online.count().randoms
    (12, 0)
    >>> phases.precompute(seed=0).run(0x57, 0x83)
    (array([193], dtype=uint8),)
    """
    public = with_public_share(_checked_parts(circuit, expansions, n_shares, gadgets))
    whole = PublicShareExpander(circuit.field, public).expand(lowered(circuit))
    return Phases(whole, len(public["add"].inputs[0].wires) - 1)


def _checked_parts(
    circuit: Circuit, expansions: int, n_shares: int | None, gadgets: dict[str, Gadget]
) -> Parts:
    if not isinstance(circuit, Circuit):
        raise TypeError(
            f"Expected a circuit; got {reprlib.repr(circuit)}. Record the unmasked function "
            "first, with Circuit.record(function, n_shares=1)."
        )
    if unknown := gadgets.keys() - set(_ROLES):
        raise TypeError(f"There is no gadget {min(unknown)!r}. Give {', '.join(_ROLES)}.")
    if n_shares is None:
        recorded = (g for g in gadgets.values() if isinstance(g, Circuit))
        n_shares = next((len(gadget.inputs[0].wires) for gadget in recorded), 3)
    n_shares = whole_number(n_shares, "n_shares", 2, 32)
    expansions = whole_number(expansions, "expansions", 1, 8)
    if n_shares**expansions > MAX_SHARES:
        raise ValueError(
            f"{expansions} expansions of {n_shares} shares make {n_shares**expansions:,}, and the "
            f"limit is {MAX_SHARES}. Expand fewer times."
        )
    return expanded_parts(Parts(**gadgets), circuit.field, n_shares, expansions)


def _roles(parts: Parts) -> dict[str, Any]:
    return {role: getattr(parts, role) for role in _ROLES}


@lru_cache(maxsize=64)
def expanded_parts(base: Parts, domain: Domain, n_shares: int, expansions: int) -> Parts:
    """Each part as a circuit on n_shares^expansions shares."""
    if expansions == 1:
        recorded = {
            role: gadget
            if isinstance(gadget, Circuit)
            else Circuit.record(gadget, _N_INPUTS.get(role, 1), n_shares, field=domain)
            for role, gadget in base._asdict().items()
        }
        parts = Parts(**recorded)
        # It refuses gadgets that are wrong, or that differ from those on n_shares.
        Expander(domain, _roles(parts)).check_gadgets()
        if len(recorded["add"].inputs[0].wires) != n_shares:
            raise ValueError(f"The gadgets do not have {n_shares} shares. Leave out n_shares=.")
        return parts
    first = expanded_parts(base, domain, n_shares, 1)
    below = expanded_parts(base, domain, n_shares, expansions - 1)
    expander = Expander(domain, _roles(below))
    size = n_shares ** (expansions - 1)
    outer: Any = Parts(*(expander.expand(circuit) for circuit in first))  # type: ignore[arg-type]

    def _blockwise(gadget: Gadget, a: Sequence[Any]) -> list[Any]:
        return [share for start in range(0, len(a), size) for share in gadget(a[start:][:size])]

    # The linear gates of Algorithm 9 come before its refresh, and the online gates of Algorithms
    # 5 and 6 after theirs. Each becomes the same algorithm, one level down, which refreshes too.
    def refresh(a: Sequence[Any]) -> Any:
        return outer.refresh(_blockwise(below.refresh, a))

    def prepare_add(a: Sequence[Any]) -> Any:
        return _blockwise(below.prepare_add, outer.prepare_add(a))

    def prepare_linear(a: Sequence[Any]) -> Any:
        return _blockwise(below.prepare_linear, outer.prepare_linear(a))

    nested = (refresh, prepare_add, prepare_linear)
    return outer._replace(
        **{g.__name__: Circuit.record(g, 1, n_shares * size, field=domain) for g in nested}
    )


@lru_cache(maxsize=64)
def with_public_share(parts: Parts) -> dict[str, Circuit]:
    """Algorithms 1 to 3, and what Algorithm 8 does after its linear map."""
    model: Any = parts.add
    shape: dict[str, Any] = {"n_shares": len(model.inputs[0].wires) + 1, "field": model.field}

    def refresh_p(a: Sequence[Any]) -> list[Any]:
        return [*parts.refresh(a[:-1]), a[-1]]

    return {
        "add": Circuit.record(random_probing.add_p, 2, parts=parts, **shape),
        "copy": Circuit.record(random_probing.copy_p, 1, parts=parts, **shape),
        "multiply": Circuit.record(random_probing.multiply_p, 2, parts=parts, **shape),
        "refresh": Circuit.record(refresh_p, 1, **shape),
    }
