"""Test with the oldest or the newest versions that pyproject.toml allows.

    python3 scripts/check_versions.py oldest|newest [PYTEST ARGUMENT ...]

Needs git, and for the oldest Python 3.11. It builds and tests a temporary copy of the project.
"""

import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
# Apart, because another test forks, which JAX's threads would make unsafe.
FRAMEWORKS = "tests/adapters/test_frameworks.py"


def requirements(*extras: str) -> set[str]:
    """Return what these extras require, with the extras that they name."""
    found = set()
    for extra in extras:
        for requirement in PROJECT["project"]["optional-dependencies"][extra]:
            if requirement.startswith("klucb["):
                found |= requirements(*requirement.removeprefix("klucb[")[:-1].split(","))
            else:
                found.add(requirement)
    return found


def floors(allowed: set[str]) -> set[str]:
    """Return each requirement, held to its floor."""
    return {requirement.replace(">=", "==") for requirement in allowed}


def environment(folder: Path, wanted: set[str]) -> Path:
    """Make an environment, print the versions in it, and return its pip."""
    venv.create(folder, with_pip=True, symlinks=True)
    pip = folder / "bin/pip"
    subprocess.run([pip, "install", "-q", *wanted], check=True)
    subprocess.run([pip, "freeze", "--all"], check=True)
    return pip


def copy_project(folder: Path) -> None:
    """Copy the sources alone, so that nothing that another compiler left is used."""
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)


def main(oldest: bool, options: list[str], work: Path) -> bool:
    """Build and test, and say whether every test passed."""
    builders = set(PROJECT["build-system"]["requires"])
    needed = set(PROJECT["project"]["dependencies"])
    everything = needed | requirements("test", "torch", "jax")
    whole = [["--ignore", FRAMEWORKS], [FRAMEWORKS]]
    plans = [(everything, whole)]
    if oldest:
        # river needs a later NumPy than klucb does, so it has an environment of its own.
        river = requirements("river")
        its_tests = [["tests/adapters/test_river.py", "tests/test_released.py"]]
        plans = [
            (floors(everything - river), whole),
            (floors(river | requirements("test-core")) | needed, its_tests),
        ]
        builders = floors(builders)

    source = work / "source"
    copy_project(source)
    pip = environment(work / "builder", builders)
    build = [pip, "wheel", "-q", "--no-deps", "--no-build-isolation", "-w", work, source]
    subprocess.run(build, check=True)
    (wheel,) = work.glob("*.whl")
    passed = True
    for number, (wanted, runs) in enumerate(plans):
        pytest = environment(work / str(number), wanted | {str(wheel)}).with_name("pytest")
        for run in runs:
            done = subprocess.run([pytest, "-q", "-m", "", *run, *options], cwd=source, check=False)
            passed &= done.returncode in (0, 5)  # 5 says that the options left no test
    return passed


if __name__ == "__main__":
    if sys.argv[1:2] not in (["oldest"], ["newest"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(sys.argv[1] == "oldest", sys.argv[2:], Path(temporary)))
