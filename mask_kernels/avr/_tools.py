"""The system's AVR compiler, and our simulator, which is compiled against simavr when needed."""

import atexit
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

from .._resources import ROOT
from ..images import Toolchain, avr_toolchain, run

_ADVICE = (
    "In Debian or Ubuntu, install the packages gcc-avr, avr-libc, libsimavr-dev, libelf-dev and "
    "gcc. The stored counts, which the chapters show, need none of them."
)


def tool(name: str) -> str:
    """The path of a program, or an error that names the packages."""
    if (path := shutil.which(name)) is None:
        raise FileNotFoundError(f"Counting AVR cycles needs {name} on the PATH. {_ADVICE}")
    return path


def compiler() -> Toolchain:
    """avr-gcc, or an error that names the packages."""
    try:
        return avr_toolchain()
    except FileNotFoundError:
        raise FileNotFoundError(f"Counting AVR cycles needs avr-gcc. {_ADVICE}") from None


@cache
def simulator() -> str:
    """The path of `firmware/avr/simulator.c`, compiled for this computer."""
    folder = Path(tempfile.mkdtemp(prefix="mask_kernels-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    source = ROOT / "firmware" / "avr" / "simulator.c"
    try:
        run([tool("cc"), "-O2", str(source), "-lsimavr", "-o", "simulator"], folder)
    except ValueError as complaint:
        raise FileNotFoundError(f"Counting AVR cycles needs simavr. {_ADVICE}") from complaint
    return str(folder / "simulator")


def tool_versions() -> dict[str, str]:
    """The versions of avr-gcc and simavr, for a result's provenance. Raises if one is missing."""
    gcc = compiler().version.split()[-1]
    simulator()
    listing = [tool("cc"), "-E", "-dM", "-include", "simavr/sim_core_config.h", "-x", "c", "-"]
    found = re.search(r'CONFIG_SIMAVR_VERSION "(.*)"', run(listing, Path.cwd()))
    return {"avr-gcc": gcc, "simavr": found[1] if found else "unknown"}
