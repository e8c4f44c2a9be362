"""Run import-linter, showing it each compiled module's imports as a Python file.

python scripts/check_imports.py
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IMPORT = re.compile(r"^\s*from (klucb[\w.]*) c?import (\w*)", re.MULTILINE)

with tempfile.TemporaryDirectory() as folder:
    package = shutil.copytree(ROOT / "src/klucb", Path(folder, "klucb"))
    for source in [*package.rglob("*.pyx"), *package.rglob("*.pxd")]:
        with source.with_suffix(".py").open("a") as mirror:
            for module, name in IMPORT.findall(source.read_text("utf-8")):
                print(f"from {module} import {name or '_'}", file=mirror)
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    sys.exit(subprocess.call(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": folder}))
