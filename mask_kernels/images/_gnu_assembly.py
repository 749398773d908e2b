"""Assembly that was written for GNU's assembler, respelled for clang's.

No change moves a line or alters an instruction's encoding, so errors and listings keep their line
numbers, and code that clang took as it was gives the same bytes.
"""

import re
from collections.abc import Iterator
from typing import Any

_SUFFIXES = (".s", ".i", ".inc")
# A statement opens a line, or follows a label or a semicolon that is in no string.
_START = r'(?:^|(?<=;)(?![^"\n]*"(?:[^"\n]*"[^"\n]*")*[^"\n]*$))'
_LEAD = r"[ \t]*(?:[\w.$\\()]+:[ \t]*)*"
_ARGUMENTS = r'(?:"[^"\n]*"|\\(?!\r?\n)|[^;/@\\\r\n"])*'
_CONDITION = "(?:eq|ne|[cv][cs]|hs|lo|mi|pl|hi|ls|[gl][et]|al)?"
_REGISTER = r"[\w\\]+"
_SHIFT = "(?:ls[lr]|asr|ror)"
_MACRO = re.compile(r"\.macro[ \t]+([\w.]+)([^\n/@]*)(.*?)(?:\.endm|\Z)", re.IGNORECASE | re.DOTALL)

# For listings, and for a debugging format that images do not use.
_WITHOUT_EFFECT = "func|endfunc|title|sbttl|list|nolist|psize|eject|lflags|stab[sdn]"
_RENAMED = {"force_thumb": "thumb", "xdef": "global"}
# Clang takes most directives in any letter case, and these in lower case alone.
_LOWER_CASE = "text|data|bss|section|type|size|weak|hidden|syntax[ \t]+unified"
_SHIFTING = "ad[cd]|and|bic|cm[np]|eor|mov|mvn|or[nr]|rsb|sbc|sub|teq|tst|pkh(?:bt|tb)|[su]xta?[bh]"
_ONLY_WIDE = "[su]bfx|bf[ci]|mov[tw]|ml[as]|[su]m(?:ull|lal)|[su]div|(?:ld|st)rd|rbit|clz|addw|subw"


def _with_hash(found: re.Match[str]) -> str:
    return f"{found[2]}#"


_RESPELLINGS = {
    rf"\.(?:{_WITHOUT_EFFECT})\b(?![ \t]*[=:]){_ARGUMENTS}": lambda found: "",
    rf"\.({'|'.join(_RENAMED)})\b": lambda found: f".{_RENAMED[found[2].lower()]}",
    rf"(\.(?:{_LOWER_CASE}))\b(?![ \t]*[=:.])": lambda found: found[2].lower(),
    # eor r0, r0, r1, lsl 4
    rf"((?:{_SHIFTING}|ldr|str)[\w.]*[ \t][^;/@\n]*,[ \t]*{_SHIFT}[ \t]+)(?=[\d(])": _with_hash,
    # ubfx.w r0, r0, #2, #2
    rf"((?:{_ONLY_WIDE}){_CONDITION})\.w\b": lambda found: found[2],
    # str.w r3, [r12, #-32]
    rf"((?:ldr|str)s?[bh]?{_CONDITION})\.w(?=[ \t][^;/@\n]*#[ \t]*-[1-9]\d*[ \t]*\])": (
        lambda found: found[2]
    ),
    # add.w r12, #16
    rf"((?:add|sub)s?{_CONDITION}\.w[ \t]+)({_REGISTER}[ \t]*,)(?=[^,;@\n]*(?:$|[;@]|/[/*]))": (
        lambda found: f"{found[2]}{found[3]} {found[3]}"
    ),
}


def for_clang(files: dict[str, bytes]) -> dict[str, bytes]:
    """Those of `files` that are assembly, as clang takes them."""
    if not any(name.lower().endswith(".s") for name in files):
        return {}
    texts = {name: content.decode("latin-1") for name, content in files.items()}
    respellings = _RESPELLINGS | dict.fromkeys(_amounts("\n".join(texts.values())), _with_hash)
    return {
        name: _respelled(text, respellings).encode("latin-1")
        for name, text in texts.items()
        if name.lower().endswith(_SUFFIXES)
    }


def _amounts(text: str) -> Iterator[str]:
    """What precedes each bare number that a macro is given to shift by, as in `lsr \\amount`."""
    takers = [rf"[^\n]*,[ \t]*{_SHIFT}[ \t]+"]
    # A macro comes after those to which it passes its amounts on.
    for name, parameters, body in _MACRO.findall(text):
        for position, parameter in enumerate(re.findall(r"(?<![=:\w])\w+", parameters)):
            if re.search(rf"^[ \t]*(?:{'|'.join(takers)})\\{parameter}\b", body, re.I | re.M):
                takers.append(rf"{re.escape(name)}[ \t]+(?:[^,\n]*,){{{position}}}[ \t]*")
                yield rf"({takers[-1]})(?=\d)"


def _respelled(text: str, respellings: dict[str, Any]) -> str:
    for pattern, spell in respellings.items():
        text = re.sub(
            f"{_START}({_LEAD}){pattern}",
            lambda found, spell=spell: found[1] + spell(found),  # type: ignore[misc]
            text,
            flags=re.IGNORECASE | re.MULTILINE,
        )
    return text
