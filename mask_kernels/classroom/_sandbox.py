"""Where students' code runs: in bubblewrap, which shows it Python and nothing else."""

import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .._resources import ROOT
from ._plan import MASTERS

SCRATCH_MB = 256
_SCRATCH = "/scratch"
_PACKAGE = Path(__file__).resolve().parents[1]
_SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/etc/alternatives")
_SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "agg", "PYTHONDONTWRITEBYTECODE": "1"}


class NoSandbox(OSError):
    """Its message says why."""


@dataclass(frozen=True)
class Runner:
    """Starts Python with `wrapper` in front. Without one, it has the caller's rights."""

    wrapper: tuple[str, ...] = ()

    @contextmanager
    def start(self, code: str) -> Iterator["subprocess.Popen[bytes]"]:
        """Run `code` in an empty folder, with a pipe on each stream."""
        users = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
        environment = {"HOME": _SCRATCH, "LANG": "C.UTF-8"} if self.wrapper else {**os.environ}
        environment |= _SETTINGS | {"PYTHONPATH": os.pathsep.join([str(_PACKAGE.parent), *users])}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            process = subprocess.Popen(
                [*self.wrapper, sys.executable, "-c", code],
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=-1,
            )
            try:
                yield process
            finally:
                process.kill()
                process.wait()
                for stream in (process.stdin, process.stdout, process.stderr):
                    # Not close(), which would try to send what the process never read.
                    stream.raw.close()  # type: ignore[union-attr]


def sandbox(private: Iterable[Path]) -> Runner:
    """A runner with no network, no other processes, and no files but Python's and a scratch folder.

    `private` paths and the book's solutions stay hidden, even if they lie among Python's files.
    """
    if (program := shutil.which("bwrap")) is None:
        is_linux = sys.platform == "linux"
        raise NoSandbox(f"bubblewrap {'is not installed' if is_linux else 'runs only on Linux'}")
    words = [program, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    words += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    words += ["--size", str(SCRATCH_MB * 2**20), "--tmpfs", _SCRATCH, "--chdir", _SCRATCH]
    shown = _python_files()
    for path in shown:
        words += ["--ro-bind", str(path), str(path)]
    for secret in sorted(
        {path.resolve() for path in (*private, MASTERS) if path.exists()}, reverse=True
    ):
        for path in shown:
            if secret.is_relative_to(path.resolve()):
                place = str(path / secret.relative_to(path.resolve()))
                cover = ["--tmpfs", place, "--remount-ro"]
                words += [*(cover if secret.is_dir() else ["--ro-bind", os.devnull]), place]
    runner = Runner((*words, "--remount-ro", "/dev", "--remount-ro", "/", "--"))
    with runner.start("import numpy, mask_kernels") as trial:
        complaint = trial.communicate()[1].decode(errors="replace").strip()
    if trial.returncode:
        raise NoSandbox(f"bubblewrap cannot run Python here ({complaint.rpartition(chr(10))[2]})")
    return runner


def _python_files() -> list[Path]:
    """Not whole prefixes, since an environment can be made in a folder that holds other things."""
    prefixes, python = {Path(sys.prefix), Path(sys.base_prefix)}, Path(sys.executable)
    paths = {
        *map(Path, (*_SYSTEM, *site.getsitepackages())),
        *(prefix / name for prefix in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg")),
        *([Path(site.getusersitepackages())] if site.ENABLE_USER_SITE else []),
        *(python.parent, python.resolve().parent, _PACKAGE, ROOT / "data", ROOT / "firmware"),
    }
    return sorted(p for p in paths if p.exists() and paths.isdisjoint(p.parents))
