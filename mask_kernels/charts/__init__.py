"""Altair charts that draw what they are given. They compute nothing, and import nothing of ours.

`parts` has what they share; each other module has the charts of one kind of result.
"""

from .parts.display import install as _install

_install()
