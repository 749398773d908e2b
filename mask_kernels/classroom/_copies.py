"""Notebooks whose own code is another's, or the solution's, but for names, comments and spacing."""

import keyword
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations

_TOKEN = re.compile(r"#.*|\.?\w+|\S")
_RUN = 8
# Short right answers are alike by nature. One function of the labs has 20 to 90 such runs.
_FEWEST_RUNS = 100
_SHARE_IN_COMMON = 0.85
_MOST_NAMED = 5


def copies(
    notebooks: Mapping[str, list[str]], blank: list[str], solution: list[str]
) -> dict[str, str]:
    """A remark for each student whose code cells are a copy."""
    given = {line.strip() for line in _lines(blank)}
    runs = {who: _runs(cells, given) for who, cells in notebooks.items()}
    ours = _runs(solution, given)
    remarks = {who: "the solution's" for who in runs if _are_alike(runs[who], ours)}
    alike = defaultdict(list)
    for first, second in combinations(sorted(runs.keys() - remarks.keys()), 2):
        if _are_alike(runs[first], runs[second]):
            alike[first].append(second)
            alike[second].append(first)
    for who, others in alike.items():
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        remarks[who] = f"that of {', '.join(others[:_MOST_NAMED])}{more}"
    return {who: f"the code is nearly {remark}" for who, remark in remarks.items()}


def _lines(cells: Iterable[str]) -> list[str]:
    return [line for cell in cells for line in cell.splitlines()]


def _runs(cells: list[str], given: set[str]) -> set[int]:
    """Each run of tokens in the lines that she added, with all variables called alike."""
    tokens = [
        "name" if token.isidentifier() and not keyword.iskeyword(token) else token
        for line in _lines(cells)
        if line.strip() not in given
        for token in _TOKEN.findall(line)
        if not token.startswith("#")
    ]
    return {hash(tuple(tokens[at : at + _RUN])) for at in range(len(tokens) - _RUN + 1)}


def _are_alike(first: set[int], second: set[int]) -> bool:
    """By the smaller of the two, so that padding hides nothing."""
    fewer = min(len(first), len(second))
    return fewer >= _FEWEST_RUNS and len(first & second) >= _SHARE_IN_COMMON * fewer
