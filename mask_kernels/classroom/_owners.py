"""Whose a handed-in notebook is, from its path and from what it says of itself."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from ._course import Enrolment
from ._identity import slug

_BETWEEN_FIELDS = re.compile(r"[_()\[\]+#]| - ")
_SHORTEST_ID = 5
_MOST_WORDS = 12


class Doubt(Exception):
    """Its message completes "Left out FILE, …"."""


class Owners:
    """The names under which each student can appear in a path. Students go by their folders."""

    def __init__(self, everyone: Iterable[Enrolment], pages: Iterable[str]) -> None:
        titles = "|".join(re.sub(r"[\W_]", ".", page.split("-", 2)[2]) for page in pages)
        self._noise = re.compile(rf"(?i)(?<![^\W_])lab[-_ ]?\d+(?:.(?:{titles}))?|\(\d+\)")
        self._folders: set[str] = set()
        self._names: dict[str, set[str]] = defaultdict(set)
        # An email's stem and a short id are also ordinary words, as in "to mark" and "week 2".
        self._nicknames: dict[str, set[str]] = defaultdict(set)
        for each in everyone:
            student = each.student
            words = slug(student.name).split("-")
            turns = [words[k:] + words[:k] for k in range(len(words))]
            names = {joint.join(turn) for turn in turns for joint in ("-", "")}
            names.add(slug(student.email))
            nicknames = {slug(student.email.partition("@")[0]), slug(student.id)}
            if len(student.id) >= _SHORTEST_ID:
                names.add(slug(student.id))
            self._folders.add(each.folder)
            for table, spellings in ((self._names, names), (self._nicknames, nicknames)):
                for spelling in spellings - {""}:
                    table[spelling].add(each.folder)

    def of(self, path: PurePath, stamp: str | None = None, solver: str | None = None) -> str:
        """The owner's folder, unless there is a `Doubt`.

        `stamp` is the hand-out that the notebook came from, and "" if that is of another course.
        `solver` is the student whose secret it hands in.
        """
        parts = [*path.parent.parts, path.stem]
        top = unicodedata.normalize("NFC", parts[0]).casefold()
        if len(parts) > 1 and top in self._folders:
            return top
        if stamp == "":
            raise Doubt("which is from a hand-out of another course")
        found = [self._named_in(part) for part in parts]
        sure = [whole for whole, _ in found if whole]
        loose = {folder for _, within in found for folder in within}
        if stamp is None and len(named := set().union(*sure)) == 1:
            return named.pop()
        # The outermost name is the one that the platform or the instructor gave.
        named = sure[0] if sure else loose or self._nicknamed_in(parts)
        if says := stamp or solver:
            if named and says not in named:
                what = "from the hand-out" if stamp else "with the answers"
                raise Doubt(f"whose path names {_listed(named)}, but which is {what} of {says}")
            return says
        if len(named) == 1 and not (sure or loose):
            return named.pop()
        if not named:
            raise Doubt("whose path names no student")
        raise Doubt(f"whose path may mean {_listed(named.union(*sure))}")

    def _named_in(self, part: str) -> tuple[set[str], set[str]]:
        """Those whose name stands alone in it, and those whose name may be a piece of another."""
        fields = [
            f for raw in _BETWEEN_FIELDS.split(self._noise.sub("_", part)) if (f := slug(raw))
        ]
        if exact := {f for f in fields if f in self._folders and re.search(r"\D-\d", f)}:
            return exact, set()
        words: list[str] = []
        edges = {0}
        for field in fields:
            for word in field.split("-"):
                if re.search(r"\d", word):
                    edges |= {len(words), len(words) + 1}
                words.append(word)
            edges.add(len(words))
        spans = {
            (start, end): folders
            for start in range(len(words))
            for end in range(start + 1, min(start + _MOST_WORDS, len(words)) + 1)
            if (folders := self._names.get("-".join(words[start:end])))
        }
        whole, within = set[str](), set[str]()
        for (start, end), folders in spans.items():
            # Ann Lee is not Ann.
            if any(s <= start and end <= e and e - s > end - start for s, e in spans):
                continue
            if {start, end} <= edges:
                # Of two students with one name, an id beside it picks one.
                whole = (whole & folders) or (whole | folders)
            elif end - start > 1:
                within |= folders
        return whole, within

    def _nicknamed_in(self, parts: list[str]) -> set[str]:
        """Only the file's own name or its folder's can be a nickname, and only as a whole."""
        *folders, stem = (slug(self._noise.sub("_", part)) for part in parts[-2:])
        # "lab-1-2" is a second copy.
        names = folders if re.fullmatch(r"\d\d?", stem) else [*folders, stem]
        known = [self._nicknames.get(name, set()) | ({name} & self._folders) for name in names]
        return set().union(*known)


def _listed(folders: set[str]) -> str:
    return " or ".join(sorted(folders))
