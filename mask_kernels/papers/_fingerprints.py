"""What decides a stored run's results, in forms that a comment or a new name leaves alone."""

import hashlib
import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .. import avr
from .._resources import ROOT
from ..circuits import Circuit
from ..images import build

_INCLUDED = re.compile(r'#\s*include\s*"(?:[\w.]+/)*([\w.]+)"')
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
AES_SOURCES = ("aes.c", "aes_boolean.c", "aes_inner_product.c", "gf256.c")


def digest(value: Any) -> str:
    """Provenance is left out, and floats are rounded, since their last bits vary with the CPU."""
    rounded = json.loads(
        json.dumps(value, default=lambda array: array.astype(np.float16).tolist()),
        parse_float=lambda text: f"{float(text) + 0.0:.6g}",
        object_hook=lambda entries: entries | {"provenance": None},
    )
    return hashlib.sha256(json.dumps(rounded, sort_keys=True).encode()).hexdigest()[:16]


def machine_code(target: str, *ciphers: str, **parameters: Any) -> dict[str, str]:
    """Each cipher's flash, less the hash that it carries, which follows the text of its sources."""
    setting, code = "".join(f", {key}={value}" for key, value in parameters.items()), {}
    for name in ciphers:
        image = build(name, target, **parameters)
        flash = image.flash.replace(image.hash.encode(), b"")
        code[f"the machine code of {name}{setting} on {target}"] = flash.hex()
    return code


def gates_of(circuit: Circuit) -> list[Any]:
    """What each gate does, without its name or its line."""
    return [(gate.op, gate.operands, gate.constant) for gate in circuit.flatten().gates]


def c_code(*names: str) -> dict[str, list[str]]:
    """These files of the firmware or the kernels, and all that they include, less their comments.

    It stands in where machine code would take minutes to build, or differs between computers.
    """
    kernels = Path(__file__).parents[1] / "ciphers"
    paths = {path.name: path for path in (*(ROOT / "firmware").rglob("*.*"), *kernels.glob("*.h"))}
    code: dict[str, list[str]] = {}
    unread = [*names]
    while unread:
        if (name := unread.pop()) not in code:
            text = _COMMENT.sub(" ", paths[name].read_text(encoding="utf-8"))
            code[name] = re.findall(r"\w+|\S", text)
            unread += [included for included in _INCLUDED.findall(text) if included in paths]
    return {f"the code of {name}": code[name] for name in sorted(code)}


def aes_on_avr(*names: str) -> dict[str, Any]:
    """The AVR tools, and the code of an AES that has these files too."""
    harness = ("simulator.c", "timed_main.c", "timed.h", "aes_program.c")
    return {"the AVR tools": avr.tool_versions()} | c_code(*harness, *AES_SOURCES, *names)


def arm_tools() -> dict[str, str]:
    """The versions of the compiler and the emulator."""
    return {package: version(package) for package in ("ziglang", "unicorn")}
