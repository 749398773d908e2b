"""An image as bytes, for a checkpoint or a worker that shares no cache with whoever built it."""

import io
import json
import shutil
import tempfile
import weakref
import zipfile
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from ..images import Image

_DESCRIPTION = "image.json"
_MOST_BYTES = 1 << 28


@lru_cache(maxsize=2)
def packed(image: Image) -> bytes:
    """A zip of its folder, without the object files."""
    described = {name: value for name, value in asdict(image).items() if name != "folder"}
    with io.BytesIO() as buffer:
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_DESCRIPTION, json.dumps(described))
            for file in sorted(image.folder.rglob("*")):
                name = file.relative_to(image.folder)
                if file.is_file() and name.parts[0] not in ("objects", _DESCRIPTION):
                    archive.write(file, name.as_posix())
        return buffer.getvalue()


def unpacked(contents: bytes) -> Image:
    """In a folder that lasts as long as the image. The cache takes only what was built here."""
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
            raise ValueError(f"The stored image is past the limit of {_MOST_BYTES:,} bytes.")
        described = json.loads(archive.read(_DESCRIPTION))
        image = Image(**described, folder=Path(tempfile.mkdtemp(prefix="mask-kernels-")))
        weakref.finalize(image, shutil.rmtree, image.folder, ignore_errors=True)
        archive.extractall(image.folder)
    return image
