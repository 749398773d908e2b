"""From sources to objects. Most of an image is the same as in the last, and is compiled once."""

import hashlib
import json
import posixpath
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from .._runtime import progress
from ._linking import ADVICE_IF_TOO_LARGE
from ._program import Recipe
from ._sources import CONFIGURATION, INCLUDED, SOURCE_SUFFIXES
from ._storage import cache_folder
from ._targets import Target
from ._toolchain import Toolchain, run

_COMMENT = re.compile(rb"/\*.*?\*/", re.DOTALL)
_WORD = re.compile(rb"\w+")
_DEFINED = re.compile(r"(?:-D(?=FIXED_N_SHARES=)|#define )([A-Z]\w*)")


def compile_all(
    folder: Path,
    files: dict[str, bytes],
    recipe: Recipe,
    target: Target,
    toolchain: Toolchain,
    flags: list[str],
) -> None:
    """Compile those of `files`, which lie in `folder`, into its `objects/`."""
    store = cache_folder().with_name("objects")
    store.mkdir(exist_ok=True)
    (folder / "objects").mkdir()
    # The last is for the assembler's `.include`, which does not look beside the file that it reads.
    places = ("made", "app", "own", "schemes", "hal", f"hal/{target.hal}", "yours")
    command = [*toolchain.compile, *flags, *(f"-I{place}" for place in places), "-fstack-usage"]
    sources = [name for name in files if name.endswith(SOURCE_SUFFIXES)]
    with progress(len(sources), "Compiling", "files") as bar:
        for number, source in enumerate(sources):
            stem = folder / "objects" / f"{number:03}"
            key = _key(source, files, recipe, [toolchain.version, *command])
            if not (key and _restore(store / key, stem)):
                try:
                    run([*command, "-c", source, "-o", f"objects/{stem.name}.o"], folder)
                except ValueError as complaint:
                    advice = _explained(str(complaint), source, recipe, target, toolchain)
                    raise ValueError(advice) from None
                if key:
                    _keep(store / key, stem)
            bar.update()


def _key(source: str, files: dict[str, bytes], recipe: Recipe, command: list[str]) -> str | None:
    """A name for all that decides the object, or None if that cannot be known or never recurs."""
    read = [source]
    for name in read:
        included = {header.decode() for header in INCLUDED.findall(files[name])}
        read += [n for n in files if posixpath.basename(n) in included and n not in read]
    # A reader's text can include any file on her computer, or make a macro's name from pieces.
    readers = {name for name in recipe.files if not name.startswith("made/")}
    if readers.intersection(read):
        return None
    texts = {name: files[name] for name in read}
    defines = texts.pop(CONFIGURATION, b"").decode().splitlines()
    words = {*_WORD.findall(_COMMENT.sub(b" ", b"\n".join(texts.values())))}
    words.update(*(_WORD.findall(line.encode())[2:] for line in defines))
    if b"IDENTITY" in words:
        return None
    # Her headers come before the compiler's own, and could stand in for one of them.
    texts |= {name: files[name] for name in readers if not name.endswith(SOURCE_SUFFIXES)}
    # A macro that none of these files names cannot change the object.
    settings = [
        setting
        for setting in (*command, *defines)
        if not (macro := _DEFINED.match(setting)) or macro[1].encode() in words
    ]
    digests = {name: hashlib.sha256(text).hexdigest() for name, text in texts.items()}
    whole = json.dumps([source, settings, digests], sort_keys=True)
    return f"{hashlib.sha256(whole.encode()).hexdigest()[:32]}.zip"


def _restore(kept: Path, stem: Path) -> bool:
    """The archive's checksums keep a damaged object out of an image."""
    with (
        suppress(OSError, EOFError, zipfile.BadZipFile, zlib.error, KeyError),
        zipfile.ZipFile(kept) as archive,
    ):
        for suffix, content in {name: archive.read(name) for name in (".o", ".su")}.items():
            stem.with_suffix(suffix).write_bytes(content)
        return True
    return False


def _keep(kept: Path, stem: Path) -> None:
    """The object with its stack frames, of which assembly reports none."""
    stem.with_suffix(".su").touch()
    aside = stem.with_suffix(".zip")
    with zipfile.ZipFile(aside, "w") as archive:
        for suffix in (".o", ".su"):
            archive.writestr(suffix, stem.with_suffix(suffix).read_bytes())
    # Windows refuses while another build reads the same object.
    with suppress(PermissionError):
        aside.replace(kept)


def _explained(
    complaint: str, source: str, recipe: Recipe, target: Target, toolchain: Toolchain
) -> str:
    if target.is_avr and "is too large" in complaint:
        return (
            f"{recipe.scheme} has an array of more than 32 KB, which the {target.name} cannot "
            f"address. {ADVICE_IF_TOO_LARGE}"
        )
    if source.lower().endswith(".s") and toolchain.is_clang:
        return (
            f"{complaint}\nIf GNU's assembler takes this file, install arm-none-eabi-gcc and give "
            'compiler="gcc".'
        )
    return complaint
