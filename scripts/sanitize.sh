#!/usr/bin/env bash
# Run the tests under AddressSanitizer and UBSan, with gcc on Linux.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A copy, so that no instrumented object is left in build/ for a later install to reuse.
mkdir "$work/source"
git ls-files -z | xargs -0 cp --parents -t "$work/source"
cd "$work/source"
python3 -m venv "$work/environment"
checks="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
CFLAGS="$checks -fno-omit-frame-pointer -fno-wrapv" LDFLAGS="$checks" \
    "$work/environment/bin/pip" install -q ".[test-core]" Cython setuptools

# Python itself leaks at exit; a test looks for our leaks instead.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)" \
    "$work/environment/bin/pytest" -q -m "" --capture=sys "$@"
