"""Compile every Cython kernel, and carry the book inside the wheel."""

import copy
import os
import shutil
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

BUNDLED = ("book", "data", "firmware", "notebooks")
# Cython's own code, which is most of a kernel's C, is compiled once into this module.
SHARED = "mask_kernels._cython"


class BuildWithBook(build_py):
    """Copy the folders that `maskbook` reads to `mask_kernels/_bundled`."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        bundle = Path(self.build_lib, "mask_kernels", "_bundled")
        shutil.rmtree(bundle, ignore_errors=True)
        leftovers = shutil.ignore_patterns("_build", "__pycache__", ".*")
        for folder in BUNDLED:
            shutil.copytree(folder, bundle / folder, ignore=leftovers)


class BuildApart(build_ext):
    """Kernels are compiled side by side and share C files, so each needs its own objects."""

    def finalize_options(self) -> None:
        super().finalize_options()
        # Here, since an editable install forgets the options that are given to `setup`.
        self.parallel = self.parallel or os.cpu_count()

    def build_extension(self, ext: Extension) -> None:
        alone = copy.copy(self)
        alone.build_temp = str(Path(self.build_temp, ext.name))
        build_ext.build_extension(alone, ext)


kernels = cythonize(
    ["mask_kernels/**/*.pyx", Extension(SHARED, [])],
    language_level=3,
    shared_utility_qualified_name=SHARED,
)
for kernel in kernels:
    kernel.include_dirs.append("mask_kernels")
    # Some Pythons build extensions at -O2, where the loops are not vectorised. No kernel reads
    # the floating-point flags, and saying so lets the compiler turn their branches into selects.
    if os.name != "nt":
        kernel.extra_compile_args += ["-O3", "-g0", "-fno-trapping-math", "-fno-math-errno"]

setup(
    ext_modules=kernels,
    cmdclass={"build_ext": BuildApart, "build_py": BuildWithBook},
)
