#!/usr/bin/env bash
# Build for Linux aarch64 and run the tests under emulation, from x86-64 Linux. The arguments are
# pytest's. Needs Debian's gcc-aarch64-linux-gnu and qemu-user.
source "$(dirname "$0")/foreign.sh"

install_foreign linux-aarch64 manylinux_2_28_aarch64
export CC=aarch64-linux-gnu-gcc SETUPTOOLS_EXT_SUFFIX=.cpython-${version/./}-aarch64-linux-gnu.so
build_foreign "$prefix/include/python$version"

# Python takes this wrapper for itself, so the processes that the tests start are emulated too.
cat >"$prefix/bin/emulated" <<END
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "\$0" "$prefix/bin/python$version" "\$@"
END
chmod +x "$prefix/bin/emulated"
export PYTHONPATH=$packages
"$prefix/bin/emulated" -c "import klucb; assert klucb.build_info()['simd'] == 'neon'"
"$prefix/bin/emulated" -m pytest -q "$@"
