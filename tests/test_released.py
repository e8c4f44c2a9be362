"""Programs written against a release keep working, and what they pickled opens whole."""

import io
import json
import pickle
from dataclasses import fields

import pytest

import klucb
from klucb._simulation.problem.base import Problem
from tests import surface
from tests.catalogue import play
from tests.processes import ROOT, python

RELEASES = sorted((ROOT / "tests/fixtures/released").iterdir())
PICKLES = [path for release in RELEASES for path in sorted(release.glob("pickles/*"))]
# Its third argument was the variance, which is where SMPyBandits' policies pass a tolerance.
CHANGED_ON_PURPOSE = {"klucb.adapters.smpybandits:klucbGauss"}
# The manual never builds a report, so its fields have no defaults.
CHANGED_ON_PURPOSE |= {"klucb:Report", *(f"klucb:Report.{x.name}" for x in fields(klucb.Report))}
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text("utf-8"))


def accepts_every_call_of(old, new):
    """The old parameters stay, in order and with their defaults, and new ones are optional."""
    old, new = ([p for p in side if not p[1].startswith("VAR_")] for side in (old, new))
    if not old:
        return all(default is not None for _, _, default in new)
    positional = [[p[0] for p in side if p[1] != "KEYWORD_ONLY"] for side in (old, new)]
    defaults, required = {p[0]: p[2] for p in new}, {p[0] for p in old if p[2] is None}
    return (
        positional[1][: len(positional[0])] == positional[0]
        and all(name in defaults and default in (None, defaults[name]) for name, _, default in old)
        and all(default is not None or name in required for name, default in defaults.items())
    )


@every_release
def test_signatures(release):
    for name, old in recorded(release, "signatures").items():
        if name.partition(":")[0] in surface.MODULES and name not in CHANGED_ON_PURPOSE:
            new = surface.signature(surface.resolve(name))
            assert new is None if old is None else accepts_every_call_of(old, new), name


@pytest.mark.parametrize(
    "changed", [lambda b, a=1: 0, lambda a, b=2: 0, lambda a, *, b=1: 0, lambda a, b=1, *, c: 0]
)
def test_a_broken_signature_would_be_noticed(changed):
    old = surface.signature(lambda a, b=1: 0)
    assert not accepts_every_call_of(old, surface.signature(changed))


@every_release
def test_flags(release):
    for command, flags in recorded(release, "flags").items():
        assert set(flags) <= surface.flags(command)


# These were read with a warning, and now stop. With these flags they give what they did.
NOW_STOPPED = {
    "cumulative.csv": "--as-written",
    "means.csv": "--successes reward",
    "true_false.csv": "--outcome retained",
    "two_metrics.csv": "--as-written",
}


@pytest.mark.parametrize(
    ("command", "old"),
    [
        pytest.param(command, old, id=command)
        for path in ROOT.glob("tests/fixtures/released/*/tables.json")
        for command, old in recorded(path.parent, "tables").items()
    ],
)
def test_tables_keep_their_result_and_status(command, old):
    if command in NOW_STOPPED:
        assert surface.ranked(command) == (2, [])
        command += f" {NOW_STOPPED[command]}"
    status, rows = surface.ranked(command)
    assert (status, len(rows)) == (old[0], len(old[1]))
    for row, old_row in zip(rows, old[1], strict=True):
        for key, value in old_row.items():
            assert row[key] == (pytest.approx(value, rel=1e-14) if type(value) is float else value)


def includes(found, expected):
    """Equality, but that a later release may add fields."""
    if not isinstance(expected, dict):
        return found == expected
    return all(key in found and includes(found[key], item) for key, item in expected.items())


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: path.stem)
def test_pickles_open_whole(path):
    if path.stem.startswith("river"):
        pytest.importorskip("river")
    loaded = pickle.loads(path.read_bytes())
    assert includes(surface.contents(loaded), recorded(path.parents[1], "contents")[path.stem])
    assert repr(loaded)
    if isinstance(loaded, klucb.Policy):
        assert len(play(loaded, 5)) == 5
    elif isinstance(loaded, Problem):
        assert klucb.simulate(klucb.UCB(2), loaded, 30, runs=1).pulls.sum() == 30


@pytest.mark.parametrize("pickler", ["pickle", "cloudpickle"])
def test_new_pickles_name_only_what_is_public(pickler):
    public = {name: value for name, value in surface.walk() if "." not in name.partition(":")[2]}
    specimens, named = surface.specimens(), set()
    del specimens["ufuncs"]  # they have no public name

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}:{name}")
            return super().find_class(module, name)

    content = pytest.importorskip(pickler).dumps([public, specimens])
    found, twins = Reader(io.BytesIO(content)).load()
    assert found == public
    assert repr(surface.contents(twins)) == repr(surface.contents(specimens))  # NaN too
    assert "klucb:TrackAndStop" in named
    assert {name for name in named if name.startswith("klucb")} <= public.keys()


@every_release
def test_pickled_functions_and_classes_resolve_in_a_fresh_process(release):
    script = (
        "import pickle, sys; found = pickle.load(open(sys.argv[1], 'rb'));"
        "from tests.surface import resolve; print(all(resolve(k) is v for k, v in found.items()))"
    )
    assert python("-c", script, release / "references.pickle").stdout.strip() == "True"
