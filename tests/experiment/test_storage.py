import copy
import json
import os
import pathlib
import pickle
import sys
import tempfile
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import klucb
from tests.catalogue import POLICIES, play, running
from tests.processes import ROOT, python

FIXTURES = ROOT / "tests/fixtures"


@pytest.mark.parametrize("make", POLICIES.values(), ids=POLICIES)
def test_the_next_choices_are_the_same(make, tmp_path):
    experiment = running(make)
    klucb.save(experiment, tmp_path / "experiment.json")
    klucb.save(experiment.policy, tmp_path / "policy.json")
    assert play(klucb.load(tmp_path / "policy.json"), 80) == play(copy.copy(experiment.policy), 80)
    twins = klucb.load(tmp_path / "experiment.json"), pickle.loads(pickle.dumps(experiment))
    pending, expected = experiment.pending, (experiment.assign(50), play(experiment.policy, 80))
    for twin in twins:
        assert (twin.arms, twin.pending) == (("café", "7", -(2**70)), pending)
        assert (twin.assign(50), play(twin.policy, 80)) == expected


@pytest.mark.parametrize("name", ["MT19937", "Philox", "SFC64", "PCG64DXSM"])
def test_each_numpy_generator(name):
    """The caller holds the generator too, so its lock is taken: twice would hang on NumPy 1."""
    policy = running(klucb.Thompson, seed=getattr(np.random, name)(1)).policy
    assert len(policy.select_top(2)) == 2
    twin = klucb.from_dict(json.loads(json.dumps(klucb.to_dict(policy))))
    assert play(twin, 50) == play(policy, 50)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v*/*.json")), ids=lambda path: path.stem)
def test_released_files_open_whole(path):
    saved = json.loads(path.read_text("utf-8"))
    for loaded in (klucb.load(path), pickle.loads(path.with_suffix(".pickle").read_bytes())):
        assert klucb.to_dict(loaded) == saved
        if "Split" not in path.stem:
            assert len(play(getattr(loaded, "policy", loaded), 5)) == 5


def test_every_kind_has_a_fixture():
    kinds = {json.loads(path.read_text("utf-8"))["kind"] for path in FIXTURES.glob("v*/*.json")}
    others = {"Experiment", "Split", "SplitTest"}
    assert kinds == {type(make(3)).__name__ for make in POLICIES.values()} | others, (
        "run python -m scripts.write_specimens"
    )


def test_released_results_open_whole():
    with np.load(FIXTURES / "v1/Result.npz") as arrays:
        pickled = pickle.loads((FIXTURES / "v1/Result.pickle").read_bytes())
        for result in (klucb.Result.load(FIXTURES / "v1/Result.npz"), pickled):
            assert result.regret.tolist() == arrays["regret"].tolist()
            assert (result.seed, result.means.tolist()) == (1, [0.9, 0.8])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2 is newer"),
        ({"kind": "os.system"}, "kind must be.*'os.system'"),
        ({"counts": [1]}, "counts must have 2 entries"),
        ({"sums": [5, 0]}, "sums=5.0"),
        ({"sums": ["1", 0]}, "sums must hold numbers"),
        ({"counts": [9, 9]}, "t must exceed"),
        ({"arms": [1, 1]}, "distinct"),
        ({"settings": {}}, "setting 'alpha' is missing"),
        (
            {"generator": {"bit_generator": "MT19937", "state": {"key": [1] * 624, "pos": 10**6}}},
            "generator",
        ),
        (
            {"generator": {"bit_generator": "MT19937", "state": {"key": [0] * 624, "pos": 0}}},
            "generator",
        ),
    ],
)
def test_inconsistent_states(change, message):
    with pytest.raises(ValueError, match=message):
        klucb.from_dict(klucb.to_dict(klucb.KLUCB(2)) | change)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


ODD = st.sampled_from(
    [None, -1, 0, 1, 2, 0.5, 1e300, 10**400, float("nan"), "x", [], {}, [[]], True]
)


@settings(max_examples=1000)
@given(st.sampled_from(sorted(FIXTURES.glob("v*/*.json"))), st.integers(0, 10**6), ODD)
def test_any_damage_gives_a_working_object_or_an_error(path, place, value):
    state = json.loads(path.read_text("utf-8"))
    spots = list(places(state))
    node, key = spots[place % len(spots)]
    node[key] = value
    try:
        loaded = klucb.from_dict(state)
    except ValueError as error:
        assert str(error)
    else:
        if isinstance(loaded, klucb.SplitTest):
            assert loaded.report().arms == loaded.arms
            loaded = loaded.split()
        if isinstance(loaded, klucb.Split):
            assert loaded.arm(1) in loaded.shares
        else:
            policy = getattr(loaded, "policy", loaded)
            assert policy.select() in policy.arms


def test_unreadable_files(tmp_path):
    path = tmp_path / "state.json"
    klucb.save(klucb.KLUCB(2), path)
    for content in (path.read_bytes()[:-20], b"", b"[" * 10**6, pickle.dumps(klucb.KLUCB(2))):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="state.json.*truncated, or not JSON"):
            klucb.load(path)
    os.truncate(path, 2**28 + 1)
    with pytest.raises(ValueError, match="too large"):
        klucb.load(path)


@pytest.mark.skipif(sys.platform == "win32", reason="needs file size limits")
@pytest.mark.parametrize(("action", "killed"), [("SIG_DFL", True), ("SIG_IGN", False)])
def test_a_failed_save_leaves_the_previous_file(action, killed, tmp_path):
    """At the size limit the process dies in mid-write, or sees an error as on a full disk."""
    path = tmp_path / "state.json"
    klucb.save(klucb.KLUCB(2), path)
    script = (
        "import klucb, resource, signal, sys; save, policy = klucb.save, klucb.KLUCB(10**5);"
        f"signal.signal(signal.SIGXFSZ, signal.{action});"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); save(policy, sys.argv[1])"
    )
    done = python("-c", script, path, check=False)
    assert done.returncode < 0 if killed else "OSError" in done.stderr
    assert klucb.load(path).arms == (0, 1)
    if killed:
        klucb.save(klucb.KLUCB(3), path)  # the next save clears up
    assert os.listdir(tmp_path) == ["state.json"]


AS_USER = """
import filelock, klucb, os, sys
save, policy = klucb.save, klucb.KLUCB(3)
os.chdir(sys.argv[1])
if os.getuid() == 0:
    os.setgid(12345), os.setuid(12345)
save(policy, "state.json")
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs owners and modes")
as_root = pytest.mark.skipif(getattr(os, "getuid", str)() != 0, reason="needs two users")


@pytest.fixture
def existing():
    with tempfile.TemporaryDirectory() as folder:  # another user can reach this, unlike tmp_path
        path = pathlib.Path(folder, "state.json")
        klucb.save(klucb.KLUCB(2), path)
        path.parent.chmod(0o777)
        yield path


@posix
def test_a_read_only_file_is_not_replaced(existing):
    existing.chmod(0o444)
    assert "PermissionError" in python("-c", AS_USER, existing.parent, check=False).stderr
    assert klucb.load(existing).arms == (0, 1)


@as_root
def test_root_leaves_a_file_with_its_owner(existing):
    os.chown(existing, 12345, 54321)
    existing.chmod(0o600)
    klucb.save(klucb.KLUCB(3), existing)
    status = existing.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (12345, 54321, 0o600)


@as_root
@pytest.mark.parametrize(("folder_mode", "cause"), [(0o777, "another user"), (0o555, "read-only")])
def test_a_file_that_could_only_be_written_in_place_is_refused(folder_mode, cause, existing):
    existing.chmod(0o666)
    existing.parent.chmod(folder_mode)
    assert cause in python("-c", AS_USER, existing.parent, check=False).stderr
    assert klucb.load(existing).arms == (0, 1)
    assert os.listdir(existing.parent) == ["state.json"]


@posix
@pytest.mark.parametrize("name", ["new/", "state.json/", "missing/x", "missing/../x"])
def test_a_path_that_open_refuses(name, existing):
    path = f"{existing.parent}/{name}"
    with pytest.raises(OSError) as expected:
        open(path, "w").close()
    result = klucb.simulate(klucb.KLUCB(1), [0], 1, runs=1)
    for save in (result.save, lambda path: klucb.save(klucb.KLUCB(3), path)):
        with pytest.raises(expected.type):
            save(path)
    assert os.listdir(existing.parent) == ["state.json"]


def test_a_save_outlasts_a_brief_reader(tmp_path):
    path = tmp_path / "policy.json"
    klucb.save(klucb.KLUCB(2), path)
    with path.open() as reader:
        threading.Timer(0.2, reader.close).start()
        klucb.save(klucb.KLUCB(3), path)
    assert klucb.load(path).arms == (0, 1, 2)
