# What check_aarch64.sh and check_windows.sh share. It needs micromamba, and a Python with the build
# requirements. WORK names a folder to keep between runs.
set -euo pipefail
cd "$(dirname "$0")/.."
version=3.14
work=${WORK:-$(mktemp -d)}
[[ -n ${WORK:-} ]] || trap 'rm -rf "$work"' EXIT
prefix=$work/python
packages=$work/packages

# conda-forge's Python for a platform, and the wheels for a platform tag.
install_foreign() {
    [[ -d $prefix ]] ||
        micromamba create -q -y -p "$prefix" -c conda-forge --platform "$1" "python=$version.*=*_cp${version/./}"
    [[ -d $packages ]] ||
        python -m pip install -q --target "$packages" --platform "$2" --python-version $version \
            --only-binary=:all: numpy charset-normalizer pytest pytest-xdist hypothesis mpmath colorama
}

# Build a copy of the working tree into the packages, given the foreign Python's headers.
# CC, LINKER, LDFLAGS and SETUPTOOLS_EXT_SUFFIX describe the target.
build_foreign() {
    mkdir -p "$work/source"
    git ls-files -z | xargs -0 cp -p --parents -t "$work/source"
    cd "$work/source"
    export CFLAGS="${CFLAGS:-} -I$1 -I$packages/numpy/_core/include" LDSHARED="${LINKER:-$CC} -shared"
    export LDFLAGS="${LDFLAGS:-} -L$packages/numpy/random/lib -L$packages/numpy/_core/lib"
    python setup.py -q build --build-lib "$packages"
    unset CC CFLAGS LDSHARED LDFLAGS SETUPTOOLS_EXT_SUFFIX
}
