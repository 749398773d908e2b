"""What every result shares."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import Self


class Result(ABC):
    """Shows itself as its summary. `warnings` lists what may have spoilt it."""

    warnings: Sequence[str] = ()

    @abstractmethod
    def _findings(self) -> list[str]:
        """The headline, then what supports it."""

    def _warn(self) -> Self:
        for warning in self.warnings:
            warnings.warn(warning, stacklevel=3)
        return self

    @property
    def summary(self) -> str:
        """The result in words."""
        return "\n".join([*self._findings(), *(f"Warning: {text}" for text in self.warnings)])

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        headline, *rest = map(escape, self.summary.splitlines())
        return f"<p><strong>{headline}</strong><br>{'<br>'.join(rest)}</p>"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
