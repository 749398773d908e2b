"""The names under which other tools keep samples, texts, keys and groups."""

import re

# For each role, the better names come first.
_SPELLINGS = {
    "samples": "samples? traces? waves? waveforms? leakages? power",
    "plaintexts": "plain_?texts? text_?ins? pts? ptxts? plains? inputs?",
    "ciphertexts": "cipher_?texts? text_?outs? cts? ctxts? ciphers? outputs?",
    "keys": "keys? key_?list known_?keys?",
    "groups": "groups? tvla_set_index",
}
_PATTERNS = {role: spellings.split() for role, spellings in _SPELLINGS.items()}
_EVERY = sorted((name for names in _PATTERNS.values() for name in names), key=len, reverse=True)
ROLE_IN_NAME = re.compile(rf"(?<![a-z])(?:{'|'.join(_EVERY)})(?:_array)?(?![a-z])", re.IGNORECASE)
# Tektronix's F0001CH2, and LeCroy's C2Trace00001 or C200001.
_CHANNEL = re.compile(r"(?i:(?<![a-z])ch(?:annel)?[_ ]?\d(?!\d))|^[CFMZ][1-9](?=\D|$|\d{5}$)")


def folded(name: str) -> str:
    """`name` without the differences of case and punctuation that mean nothing."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def role_of(name: str) -> tuple[str, int] | None:
    """The role that `name` spells, and how far down the list of its spellings it is."""
    plain = folded(name).removesuffix("_array").removesuffix("_hex")
    for role, patterns in _PATTERNS.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, plain):
                return role, rank
    return None


def role_name(name: str) -> str:
    """The role that `name` spells, or nothing."""
    return (role_of(name) or [""])[0]


def channels_in(names: list[str]) -> list[str]:
    """The oscilloscope's channel in each name, if they all have one."""
    found = [match.group() for match in map(_CHANNEL.search, names) if match]
    return found if len(found) == len(names) else [""] * len(names)


def series_in(names: list[str]) -> list[str]:
    """Each name less its numbers, but for that of its channel."""

    def plain(piece: str) -> str:
        return re.sub(r"\(?\d+\)?", "", piece).strip("_-. ")

    series = []
    for name, channel in zip(names, channels_in(names), strict=True):
        before, _, after = name.partition(channel) if channel else (name, "", "")
        series.append(" ".join(filter(None, [plain(before), channel, plain(after)])))
    return series


def in_natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts trace_2 before trace_10."""
    pieces = re.split(r"([0-9]+)", name)
    return [(int(piece), "") if odd % 2 else (0, piece) for odd, piece in enumerate(pieces)]
