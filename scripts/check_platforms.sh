#!/usr/bin/env bash
# Check other compilers, processors and interpreters from x86-64 Linux, with klucb[test] installed.
# Needs Debian's clang, gcc-aarch64-linux-gnu and qemu-user. Each argument is a Python to run the
# tests on.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
simd=src/klucb/_core/simd
flags=(-std=c11 -O3 -ffp-contract=off -fno-math-errno -Wall -Wextra -Werror "-I$simd")

echo "== clang, with warnings as errors"
CC=clang CFLAGS="-Wall -Werror" python setup.py -q build_ext -f -b "$work/lib" -t "$work/objects"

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

# A copy, since C that Cython wrote for another NumPy would spoil a later build here.
mkdir "$work/source"
git ls-files -z | xargs -0 cp --parents -t "$work/source"
cd "$work/source"
for interpreter in "$@"; do
    echo "== $interpreter"
    "$interpreter" -m venv --clear "$work/other"
    rm -rf build
    "$work/other/bin/pip" install -q ".[test-core]" Cython setuptools
    "$work/other/bin/pytest" -q
done
