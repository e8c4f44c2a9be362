#!/usr/bin/env bash
# Test the adapter against SMPyBandits, in the environment of its own that it needs. That has
# NumPy 1.26, the oldest that klucb supports, so the array functions are tested there too.
# Needs Python 3.11.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/constrain.sh

python3 -m venv --clear .venv-smpybandits
constrain ci # a build needs a later NumPy
.venv-smpybandits/bin/pip wheel -q --no-deps -w .venv-smpybandits .
constrain smpybandits
.venv-smpybandits/bin/pip install -q SMPyBandits "$(echo .venv-smpybandits/*.whl)[test-core]"
export MPLBACKEND=agg
.venv-smpybandits/bin/python -c "import SMPyBandits" >/dev/null # or its test would only be skipped
.venv-smpybandits/bin/pytest -q -m "" \
    tests/adapters/test_smpybandits.py tests/core/test_functions.py tests/experiment/test_storage.py
