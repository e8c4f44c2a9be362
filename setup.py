"""Build the Cython modules. Everything else is declared in pyproject.toml."""

import importlib.metadata
import os
import shutil
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = Path("src/klucb")
SIMD = PACKAGE / "_core/simd"
NUMPY = Path(numpy.get_include())
NOTICES = Path("licenses/numpy")
LINKED = {
    "LICENSE.txt": "LICENSE.txt",
    "random.md": "numpy/random/LICENSE.md",
    "distributions.md": "numpy/random/src/distributions/LICENSE.md",
}

# Results must not depend on where a compiler chooses to fuse or reorder arithmetic.
GNU_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden"]
# gcc cannot align the Windows stack for AVX, yet spills to it as if it had.
MINGW_FLAGS = ["-Wa,-muse-unaligned-vector-move"]
MSVC_FLAGS = ["/O2", "/fp:precise", "/std:c11"]


class Build(build_ext):
    """Adds the flags that suit the compiler, and compiles in parallel."""

    def build_extensions(self) -> None:
        """Build every module."""
        msvc = self.compiler.compiler_type == "msvc"
        mingw = not msvc and "mingw" in self.compiler.compiler_type + self.compiler.compiler_so[0]
        for extension in self.extensions:
            extension.extra_compile_args = MSVC_FLAGS if msvc else GNU_FLAGS + MINGW_FLAGS * mingw
            if not msvc:
                extension.libraries.append("m")
            # Hide NumPy's symbols. On Windows it marks them for export, but no DLL's can clash.
            if sys.platform == "darwin":
                name = extension.name.rpartition(".")[2]
                extension.extra_link_args = [f"-Wl,-exported_symbol,_PyInit_{name}"]
            elif sys.platform == "linux" and not mingw:
                extension.extra_link_args = ["-Wl,--exclude-libs,ALL"]
        if not msvc and not self.parallel:
            self.parallel = os.cpu_count()
        super().build_extensions()


def gather_notices() -> None:
    """Copy the licences of what is linked in from NumPy to where pyproject.toml lists them."""
    files = importlib.metadata.files("numpy") or []
    NOTICES.mkdir(parents=True, exist_ok=True)
    for name, ending in LINKED.items():
        found = [
            file for file in files if file.as_posix().endswith(f".dist-info/licenses/{ending}")
        ]
        if not found:
            raise FileNotFoundError(f"this NumPy's metadata lacks the licence {ending}")
        shutil.copyfile(found[0].locate(), NOTICES / name)


def extension(source: Path) -> Extension:
    """Describe the module built from one .pyx file."""
    kernels = sorted(SIMD.glob("*.c")) if source.stem == "batch" else []
    return Extension(
        ".".join(source.with_suffix("").parts[1:]),
        [path.as_posix() for path in (source, *kernels)],
        depends=[path.as_posix() for path in sorted(PACKAGE.rglob("*.h"))],
        include_dirs=[str(NUMPY), str(SIMD.parent), str(SIMD), str(PACKAGE / "include")],
        library_dirs=[str(NUMPY.parents[1] / "random/lib"), str(NUMPY.parent / "lib")],
        libraries=["npyrandom", "npymath"],  # static: a module takes only what it calls
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_1_25_API_VERSION"),  # also NumPy 1.26's
        ],
    )


if __name__ == "__main__":  # Cython's worker processes may import this file
    gather_notices()
    setup(
        cmdclass={"build_ext": Build},
        ext_modules=cythonize(
            [extension(source) for source in sorted(PACKAGE.rglob("*.pyx"))],
            nthreads=os.cpu_count(),
            build_dir="build/cython",
            include_path=["src"],
            compiler_directives={
                "language_level": 3,
                "auto_pickle": False,
                "binding": False,
                "cdivision": True,
                "cpow": True,
                "freethreading_compatible": True,
            },
        ),
    )
