# shellcheck shell=bash
# Source this from the repository's root. `constrain NAME` then holds every later pip, and the
# environments that it builds in, to scripts/constraints/NAME.txt.

# The variables below would hide any constraints in pip's own configuration, so note those first.
configured() { python3 -m pip config list | sed -n "s/^[^=]*\.$1='\(.*\)'$/\1/p" | tr '\n' ' '; }
export OWN_CONSTRAINT=${OWN_CONSTRAINT-$(configured constraint)}
export OWN_BUILD_CONSTRAINT=${OWN_BUILD_CONSTRAINT-$(configured build-constraint)}

constrain() {
    local url # not a path, which pip would split at any space
    url=$(python3 -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).resolve().as_uri())' \
        "scripts/constraints/$1.txt")
    # An older pip gives the first to its builds too, and a newer one only the second.
    export PIP_CONSTRAINT="$OWN_CONSTRAINT $url" PIP_BUILD_CONSTRAINT="$OWN_BUILD_CONSTRAINT $url"
}
