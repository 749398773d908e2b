"""An image on disk: in the cache, or as bytes for a checkpoint or a worker that shares no cache."""

import io
import json
import os
import re
import shutil
import tempfile
import weakref
import zipfile
from contextlib import suppress
from dataclasses import asdict, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from .._disk import replace_file
from .._extras import import_board_module
from ._first_release import upgraded
from ._image import Image
from ._program import Program

FORMAT_VERSION = 2
_DESCRIPTION = "image.json"
_IN_HEXADECIMAL = ("input_bits", "default_key", "default_fixed")
_MOST_UNPACKED_BYTES = 1 << 28


def cache_folder() -> Path:
    """Where images are kept: under MASK_KERNELS_CACHE, or else in the user's cache."""
    chosen = os.environ.get("MASK_KERNELS_CACHE")
    platformdirs = import_board_module("platformdirs", "Building firmware")
    return Path(chosen or platformdirs.user_cache_dir("mask_kernels")).absolute() / "images"


def cached_image(image_hash: str) -> Image | None:
    """The image with this hash, if this computer has built it and still has all of it."""
    # A board reports its hash too, so it is checked before it becomes a path.
    if re.fullmatch(r"[0-9a-f]{16}", image_hash):
        with suppress(FileNotFoundError, ValueError):
            return _image_in(cache_folder() / image_hash)
    return None


def describe(image: Image, folder: Path) -> None:
    """Write its `image.json`, whole or not at all."""
    replace_file(folder / _DESCRIPTION, _description(image).encode())


@lru_cache(maxsize=2)
def packed(image: Image) -> bytes:
    """A zip of its folder."""
    with io.BytesIO() as buffer:
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_DESCRIPTION, _description(image))
            for file in sorted(image.folder.rglob("*")):
                if file.is_file() and file != image.folder / _DESCRIPTION:
                    archive.write(file, file.relative_to(image.folder).as_posix())
        return buffer.getvalue()


def unpacked(contents: bytes) -> Image:
    """In a folder that lasts as long as the image. The cache takes only what was built here."""
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise ValueError(
                f"The stored image is past the limit of {_MOST_UNPACKED_BYTES:,} bytes."
            )
        folder = Path(tempfile.mkdtemp(prefix="mask-kernels-"))
        try:
            archive.extractall(folder)
            image = _image_in(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    weakref.finalize(image, shutil.rmtree, folder, ignore_errors=True)
    return image


def _description(image: Image) -> str:
    entries = asdict(image)
    del entries["folder"]
    whole = {"format_version": FORMAT_VERSION} | entries.pop("program") | entries
    return json.dumps(whole, indent=1, default=bytes.hex)


def _image_in(folder: Path) -> Image:
    if not all((folder / f"image.{form}").is_file() for form in ("bin", "elf", "hex")):
        raise ValueError("The stored image has lost some of its files. Build it again.")
    try:
        entries: dict[str, Any] = json.loads((folder / _DESCRIPTION).read_bytes())
        if (version := entries.pop("format_version")) == 1:
            entries = upgraded(entries, folder)
        elif version != FORMAT_VERSION:
            raise ValueError(f"The stored image has the format {version!r}. Upgrade mask-kernels.")
        entries |= {name: bytes.fromhex(entries[name]) for name in _IN_HEXADECIMAL}
        entries["windows"] = tuple(entries["windows"])
        program = Program(**{each.name: entries.pop(each.name) for each in fields(Program)})
        return Image(program, **entries, folder=folder)
    except (json.JSONDecodeError, LookupError, TypeError, AttributeError) as error:
        raise ValueError("The stored image's description is damaged. Build it again.") from error
