# .ci/run holds other libraries still. This finds out when a release of one breaks klucb.
name: versions

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  versions:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
          - { end: oldest, python: "3.11" }
          - { end: newest, python: "3.11" }
          - { end: newest, python: "3.14" } # some libraries' latest releases have dropped 3.11
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python scripts/check_versions.py ${{ matrix.end }}
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
