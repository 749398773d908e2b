"""From a cipher's name, a circuit or some files to an image that is known to fit its chip."""

import hashlib
import json
import os
import reprlib
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from .._checks import one_of
from .._runtime import progress
from ..circuits import Circuit
from ._ciphers import cipher_program
from ._gadgets import SOURCE_SUFFIXES, circuit_program, source_program
from ._gnu_assembly import for_clang
from ._image import DESCRIPTION, FORMAT_VERSION, Image, cache_folder, cached_image
from ._linking import ADVICE_IF_TOO_LARGE, link
from ._program import Program
from ._sources import configuration, gather, write_files
from ._targets import Target, target_named
from ._toolchain import Toolchain, avr_toolchain, run, toolchain_named

# An AVR gets these from avr-libc.
_ARM_RUNTIME = ("hal/startup.c", "hal/memory.c", "hal/image.ld")
_COMMON_SOURCES = (
    "app/main.c",
    "app/mask_supply.c",
    "app/simpleserial.c",
    "schemes/mask_generator.c",
)
_ARM_FLAGS = ("-mthumb", "-mfloat-abi=soft")
_FLAGS = (
    "-O2",
    "-ffreestanding",
    "-ffunction-sections",
    "-fdata-sections",
    "-fno-unwind-tables",
    "-gdwarf-4",
    "-Werror=implicit-function-declaration",
    "-DWITH_WINDOWS",
    "-DTABLES_IN_FLASH",
)


def build(
    program: Any,
    target: str,
    *,
    compiler: str | None = None,
    barriers: bool = True,
    **parameters: Any,
) -> Image:
    """Build `program` for `target`, or find it in the cache. `Board.flash` calls this.

    `program` is a cipher's name with its `parameters`, a `Circuit`, or one or more `.c` and `.S`
    files with `inputs`, `n_shares` and `randoms`. A cipher also takes `edited`: your copies of its
    source files. `barriers=False` leaves out the value barriers, to show what they prevent. An
    image that does not fit its chip is refused.

    >>> image = build("aes-inner-product", "stm32f3", L=[1, 7])
    >>> image.windows
    ['gadget', 'sbox', 'subbytes', 'round', 'all']
    """
    chip = target_named(target)
    toolchain = _toolchain_for(chip, compiler)
    if not isinstance(barriers, bool):
        raise TypeError(f"barriers must be True or False; got {reprlib.repr(barriers)}.")
    chosen = _program_of(program, barriers, parameters)
    flags = ["-DWITH_HARDWARE_RANDOM"] if chip.has_generator else []
    if not barriers:
        flags.append("-DWITHOUT_VALUE_BARRIERS")
        chosen = replace(chosen, parameters=chosen.parameters | {"barriers": False})
    return build_program(chosen, chip, toolchain, flags)


def _toolchain_for(target: Target, compiler: str | None) -> Toolchain:
    if not target.is_avr:
        return toolchain_named("clang" if compiler is None else compiler)
    one_of("gcc" if compiler is None else compiler, f"compiler, for the {target.name},", ["gcc"])
    return avr_toolchain()


def _program_of(program: Any, barriers: bool, parameters: dict[str, Any]) -> Program:
    if isinstance(program, Circuit):
        if parameters:
            raise TypeError(f"A circuit knows its own shape, so leave out {min(parameters)}=.")
        return circuit_program(program, barriers)
    if isinstance(program, str) and not Path(program).suffix:
        return cipher_program(program, parameters)
    listed = program if isinstance(program, list | tuple) else [program]
    if listed and all(isinstance(entry, str | os.PathLike) for entry in listed):
        paths = [Path(entry).expanduser() for entry in listed]
        if all(path.suffix in (*SOURCE_SUFFIXES, ".h") for path in paths):
            return source_program(paths, **parameters)
    advice = " Record a gadget first, with Circuit.record." if callable(program) else ""
    raise TypeError(
        "Firmware is built from a cipher's name, a Circuit, or .c and .S files; "
        f"got {reprlib.repr(program)}.{advice}"
    )


def build_program(
    program: Program, target: Target, toolchain: Toolchain, extra: list[str]
) -> Image:
    """Build with `extra` flags, unless the cache has the very same build."""
    runtime = () if target.is_avr else _ARM_RUNTIME
    files = gather([*runtime, *_COMMON_SOURCES, *target.hal_sources], program)
    sources = [name for name in files if name.endswith(SOURCE_SUFFIXES)]
    core = [f"-mmcu={target.core}"] if target.is_avr else [f"-mcpu={target.core}", *_ARM_FLAGS]
    flags = [*core, *_FLAGS, f"-DFIXED_N_SHARES={program.n_shares}", *extra]

    identity: dict[str, Any] = {
        "scheme": program.scheme,
        "parameters": program.parameters,
        "target": target.name,
    }
    recipe = (FORMAT_VERSION, toolchain.version, flags, target, program, sorted(files.items()))
    identity["hash"] = image_hash = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
    files["made/config.h"] = configuration(program, identity)
    if toolchain.version.startswith("clang"):
        files |= for_clang(program.files)

    folder = cache_folder() / image_hash
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if image := cached_image(image_hash):
            return image
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as aside:
            fresh = Path(aside, "image")
            write_files(files, fresh)
            _compile(fresh, sources, program, target, toolchain, flags)
            description: dict[str, Any] = identity | {
                "format_version": FORMAT_VERSION,
                "compiler": toolchain.version,
                "flags": " ".join(flags),
                "windows": list(program.windows),
                "n_shares": program.n_shares,
                "_key_bytes": program.key_bytes,
                "_input_bits": list(program.input_bits),
                "_most_cycles": program.most_cycles,
                **link(fresh, program, target, toolchain),
            }
            (fresh / DESCRIPTION).write_text(json.dumps(description, indent=1), encoding="utf-8")
            shutil.rmtree(folder, ignore_errors=True)
            fresh.rename(folder)
    del description["format_version"]
    return Image(**description, folder=folder)


def _compile(
    folder: Path,
    sources: list[str],
    program: Program,
    target: Target,
    toolchain: Toolchain,
    flags: list[str],
) -> None:
    (folder / "objects").mkdir()
    includes = [f"-I{name}" for name in ("made", "app", "own", "schemes", "hal")]
    command = [*toolchain.compile, *flags, *includes, f"-Ihal/{target.name}", "-fstack-usage"]
    # For the assembler's `.include`, which does not look beside the file that it is reading.
    command.append("-Iyours")
    with progress(len(sources), "Compiling", "files") as bar:
        for number, source in enumerate(sources):
            try:
                run([*command, "-c", source, "-o", f"objects/{number:03}.o"], folder)
            except ValueError as complaint:
                if target.is_avr and "is too large" in str(complaint):
                    raise ValueError(
                        f"{program.scheme} has an array of more than 32 KB, which the "
                        f"{target.name} cannot address. {ADVICE_IF_TOO_LARGE}"
                    ) from complaint
                if source.lower().endswith(".s") and toolchain.version.startswith("clang"):
                    raise ValueError(
                        f"{complaint}\nIf GNU's assembler takes this file, install "
                        'arm-none-eabi-gcc and give compiler="gcc".'
                    ) from complaint
                raise
            bar.update()
