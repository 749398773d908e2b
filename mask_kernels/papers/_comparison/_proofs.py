"""How many probes each cipher's weakest gadget is proved to withstand."""

from typing import Any

from ...ciphers import Gadget, cipher, scheme_named
from ...probing import verify

_QUESTIONS = {
    "probes": ("probing", "value"),
    "sni_probes": ("sni", "value"),
    "glitch_probes": ("probing", "glitch"),
}
_MOST_PROBES = 3
_SECONDS = 120


def withstood(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """For each question, the most probes with a proof for every gadget, and which one stops there.

    One more probe was refuted, or is past the order or past three, except for the questions under
    `undecided`.
    """
    chosen = cipher(name, **parameters)
    gadgets = scheme_named(name).gadgets(chosen)
    found: dict[str, Any] = {"gadget": ", ".join(gadget.title for gadget in gadgets) or "none"}
    undecided = []
    for column in _QUESTIONS:
        most, weakest, is_open = 0, "", False
        while most < min(chosen.order, _MOST_PROBES) and not weakest:
            weakest, is_open = _weakest(gadgets, column, most + 1)
            most += not weakest
        found |= {column: most, f"{column}_limit": weakest}
        undecided += [column] * is_open
    return found | {"undecided": ", ".join(undecided)}


def _weakest(gadgets: list[Gadget], question: str, n_probes: int) -> tuple[str, bool]:
    """The title of a gadget that has no proof, if any, and whether none was refuted either."""
    notion, model = _QUESTIONS[question]
    left_open = ""
    for gadget in gadgets:
        verdict = verify(
            gadget.circuit,
            "ni" if notion == "sni" and gadget.is_sharewise else notion,
            n_probes,
            model=model,
            secrets=gadget.secrets if notion == "probing" else None,
            time_limit=_SECONDS,
        )
        if verdict.status == "refuted":
            return gadget.title, False
        if not verdict:
            left_open = left_open or gadget.title
    return left_open, bool(left_open)
