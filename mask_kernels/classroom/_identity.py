"""Finding the students of one list in an earlier one. No single column can be trusted for that."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher

from ._roster import Student

_LIKE_A_SLIP = 0.85


def slug(text: str) -> str:
    """The letters and digits of `text`, in lower case and without accents, joined by hyphens."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", bare)))


def found_again(
    students: Sequence[Student], earlier: Sequence[Student], are_renamed: bool = False
) -> dict[int, int]:
    """For each student who is among `earlier`, her place there.

    With `are_renamed`, an id that has another name now is taken for the same student's.
    """
    pairs: dict[int, int] = {}

    def candidates(key: Callable[[Student], Hashable]) -> list[tuple[list[int], list[int]]]:
        """The students still to be found and the earlier ones still free, by what they share."""
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, everyone, taken in ((0, students, {*pairs}), (1, earlier, {*pairs.values()})):
            for place, student in enumerate(everyone):
                if place not in taken and (shared := key(student)):
                    groups[shared][side].append(place)
        return [(new, old) for new, old in groups.values() if new and old]

    def pair_up(
        key: Callable[[Student], Hashable],
        fits: Callable[[Student, Student], bool] = lambda _now, _then: True,
    ) -> None:
        for new, old in candidates(key):
            if len(new) == len(old) == 1 and fits(students[new[0]], earlier[old[0]]):
                pairs[new[0]] = old[0]

    pair_up(lambda each: each.email and (each.email.casefold(), _name(each)))
    pair_up(lambda each: each.email.casefold())
    have_moved = _have_moved(students, earlier)
    if not have_moved:
        pair_up(lambda each: each.number and (each.number, _name(each)))
    pair_up(lambda each: each.name and not (each.number or each.email) and each.name.casefold())

    def may_be(now: Student, then: Student) -> bool:
        if now.email and then.email and now.email.casefold() != then.email.casefold():
            return False
        return have_moved or not (now.number and then.number)

    pair_up(_name, may_be)
    for new, old in candidates(_name):
        if any(may_be(students[n], earlier[o]) for n in new for o in old):
            if are_renamed:
                pair_up(lambda each: each.number and (each.number, _name(each)))
                continue
            raise ValueError(
                f"There are several students called {students[new[0]].name}, and nothing says "
                "which had which hand-out. Give them the ids that they had and a new student an "
                "unused one, and add --renamed. If they had none, run this first without the new."
            )
    if have_moved:
        pair_up(lambda each: each.number, _is_respelt)
        return pairs

    rows = [int(each.number) for each in earlier if each.number.isdecimal()]
    may_be_rows = bool(rows) and (max(rows) < 1000 or max(rows) - min(rows) < 2 * len(rows))

    def is_same(now: Student, then: Student) -> bool:
        if are_renamed or _is_respelt(now, then):
            return True
        if now.email and then.email and now.name and then.name:
            return False
        if may_be_rows and (now.name or now.email) and (then.name or then.email):
            raise ValueError(
                f"The id {now.id} was that of {then.name or then.email}, and is now that of "
                f"{now.name or now.email}. Give a new student an unused id. If it is the same "
                "student, add --renamed."
            )
        return True

    pair_up(lambda each: each.number, is_same)
    return pairs


def _have_moved(students: Sequence[Student], earlier: Sequence[Student]) -> bool:
    """Whether ids are row numbers: someone's has changed, and the old or the new is another's."""
    now, then = (
        {(each.number, _name(each)) for each in everyone if each.number and each.name}
        for everyone in (students, earlier)
    )
    ids_now, ids_then = ({number for number, _ in pairs} for pairs in (now, then))
    return any(
        name == old_name and (number in ids_then or old_number in ids_now)
        for number, name in now - then
        for old_number, old_name in then - now
    )


def _name(student: Student) -> str:
    """The same for "Lee, Ann" as for "Ann Lee"."""
    return " ".join(sorted(slug(student.name).split("-"))) or student.name


def _is_respelt(now: Student, then: Student) -> bool:
    """Whether the names differ by a slip of the pen, or by a middle name."""
    fewer, more = sorted((set(_name(each).split()) for each in (now, then)), key=len)
    if re.findall(r"\d+", now.name) != re.findall(r"\d+", then.name) or not fewer:
        return False
    is_near = SequenceMatcher(None, _name(now), _name(then)).ratio() > _LIKE_A_SLIP
    return is_near or (len(fewer) > 1 and fewer <= more)
