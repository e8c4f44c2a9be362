#!/usr/bin/env bash
# Build for Windows x64 and run the tests under Wine, from x86-64 Linux. The arguments are pytest's.
# Needs Debian's gcc-mingw-w64-x86-64, clang, lld, wine and wine64.
source "$(dirname "$0")/foreign.sh"

install_foreign win-64 win_amd64
rm -f "$prefix/DLLs/_wmi.pyd" # under Wine its queries never return

# NumPy's static libraries come from MSVC, and ask for these. GNU ld mislinks them, and lld does not.
shims=$work/shims
mkdir -p "$shims"
ln -sf "$(x86_64-w64-mingw32-gcc -print-file-name=libucrt.a)" "$shims/libmsvcrt.a" # Python's runtime
echo 'int _fltused;' | x86_64-w64-mingw32-gcc -c -x c - -o "$shims/fltused.o"
for name in MSVCRT OLDNAMES; do printf '!<arch>\n' >"$shims/lib$name.a"; done
# mingw-w64's own pow is too rough for the accuracy table, so take these from where MSVC does.
printf '%s\n' "LIBRARY api-ms-win-crt-math-l1-1-0.dll" EXPORTS pow log exp >"$shims/math.def"
x86_64-w64-mingw32-dlltool -d "$shims/math.def" -l "$shims/libmath.a"
export CC=x86_64-w64-mingw32-gcc CFLAGS=-D_UCRT
export SETUPTOOLS_EXT_SUFFIX=.cp${version/./}-win_amd64.pyd
LINKER="clang --target=x86_64-w64-mingw32 -fuse-ld=lld" # Debian's gcc cannot be given another
export LDFLAGS="-L$shims -L$(dirname "$($CC -print-libgcc-file-name)") -static-libgcc $shims/fltused.o"
LDFLAGS+=" -lmath -lmsvcrt $prefix/libs/python${version/./}.lib"
build_foreign "$prefix/include"

# Wine's own C runtime lacks what NumPy needs, and Python cannot start on a terminal's streams.
export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES=ucrtbase=n,b PYTHONPATH=Z:$packages
# Under Wine any ProcessPoolExecutor hangs, with or without klucb.
pool=tests/simulation/test_simulate.py::test_results_do_not_depend_on_how_runs_are_shared
true | wine "$prefix/python.exe" -m pytest -q --deselect $pool "$@" 2>&1 | cat
