#!/usr/bin/env bash
# Check other compilers and processors from x86-64 Linux, with klucb[test] installed.
# Needs Debian's clang, gcc-mingw-w64-x86-64, gcc-aarch64-linux-gnu and qemu-user.
#
# WINDOWS_PYTHON, the folder of a Windows Python with NumPy, has mingw-w64 compile every module
# and not only the kernel. FREE_THREADED_PYTHON names an interpreter to run the tests on.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
simd=src/klucb/_core/simd
flags=(-std=c11 -O3 -ffp-contract=off -fno-math-errno -Wall -Wextra -Werror "-I$simd")

echo "== clang, with warnings as errors"
CC=clang CFLAGS="-Wall -Werror" python setup.py -q build_ext -f -b "$work/lib" -t "$work/objects"

echo "== mingw-w64"
x86_64-w64-mingw32-gcc "${flags[@]}" scripts/kernel_driver.c "$simd"/*.c -o "$work/driver.exe"
if [[ -n ${WINDOWS_PYTHON:-} ]]; then
    find build/cython -name '*.c' -print0 | xargs -0 -n1 -P2 x86_64-w64-mingw32-gcc \
        -c -o /dev/null -Wall -Werror -DMS_WIN64 -DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION \
        "-I$simd" "-I$simd/.." -Isrc/klucb/include -isystem "$WINDOWS_PYTHON/include" \
        -isystem "$(find "$WINDOWS_PYTHON" -type d -path '*numpy/_core/include' | head -1)"
fi

echo "== NEON, emulated"
aarch64-linux-gnu-gcc "${flags[@]}" -static scripts/kernel_driver.c "$simd"/*.c -lm -o "$work/driver"
python -m scripts.emulated_kernel neon qemu-aarch64 "$work/driver"

echo "== x86-64 without AVX2, emulated"
for processor in Nehalem SandyBridge Haswell,-fma; do
    qemu-x86_64 -cpu "$processor" "$(command -v python)" -c "
import klucb
assert klucb.build_info()['simd_available'] == ('portable',)
assert abs(klucb.upper_bound([0.5] * 9, 0.1) - 0.712878631456).max() < 1e-12
print('$processor: portable')" 2> >(grep -v "TCG doesn't support" >&2)
done

if [[ -n ${FREE_THREADED_PYTHON:-} ]]; then
    echo "== free-threaded"
    "$FREE_THREADED_PYTHON" -m venv "$work/free"
    "$work/free/bin/pip" install -q ".[test-core]" Cython setuptools
    "$work/free/bin/pytest" -q -m ""
fi
