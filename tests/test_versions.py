"""Every requirement has a floor, and `.ci/run` takes a fixed version of each."""

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.check_versions import PROJECT, requirements
from tests.processes import ROOT

NEEDED, BUILDERS = PROJECT["project"]["dependencies"], PROJECT["build-system"]["requires"]


def test_every_requirement_has_a_floor():
    for text in [*NEEDED, *BUILDERS, *requirements(*PROJECT["project"]["optional-dependencies"])]:
        assert [bound.operator for bound in Requirement(text).specifier] == [">="], text


@pytest.mark.parametrize(
    ("name", "installed"),
    [
        ("ci", [*BUILDERS, *requirements("test", "torch", "jax", "lint", "docs")]),
        ("smpybandits", sorted(requirements("test-core"))),
    ],
)
def test_the_constraints_hold_an_allowed_version_of_each(name, installed):
    lines = (ROOT / f"scripts/constraints/{name}.txt").read_text("utf-8").splitlines()
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(package): version for package, version in pairs}
    for wanted in map(Requirement, [*NEEDED, *installed]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier
