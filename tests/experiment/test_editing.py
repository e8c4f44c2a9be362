"""Several writers of one file."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import klucb

WRITER = """
import klucb, sys, time
for turn in range(20):
    with klucb.editing(sys.argv[1]) as test:
        test.observe(test.split(), [1, 2], [25, 25])
        if sys.argv[2:] and turn == 10:
            print("holding", flush=True)
            time.sleep(600)
"""


@pytest.fixture
def path(tmp_path):
    klucb.save(klucb.SplitTest(2), tmp_path / "test.json")
    return tmp_path / "test.json"


def test_eight_processes_lose_nothing_though_one_is_killed(path):
    command = [sys.executable, "-c", WRITER, path]
    with subprocess.Popen([*command, "stall"], stdout=subprocess.PIPE) as doomed:
        others = [subprocess.Popen(command) for _ in range(7)]
        doomed.stdout.readline()
        doomed.kill()
    assert [other.wait(120) for other in others] == [0] * 7
    with klucb.editing(path) as test:
        assert test.report().counts.tolist() == [25 * (7 * 20 + 10)] * 2
    assert os.listdir(path.parent) == [path.name]


def test_threads_lose_nothing_and_may_save_midway(path):
    def work(_):
        with klucb.editing(path) as test:
            split = test.split()
            klucb.save(test, path)
            test.observe(split, [0, 0], [1, 1])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(40)))
    assert klucb.load(path).report().counts.tolist() == [40, 40]


def test_an_exception_saves_nothing(path):
    before = path.read_bytes()
    with pytest.raises(KeyError), klucb.editing(path) as test:
        test.split()
        raise KeyError
    with pytest.raises(FileNotFoundError), klucb.editing(path.with_name("absent.json")):
        pass
    assert (path.read_bytes(), os.listdir(path.parent)) == (before, [path.name])


def test_save_refuses_to_lose_another_writers_change(path):
    first, second = klucb.load(path), klucb.load(os.path.join(path.parent, ".", path.name))
    for _ in range(2):
        first.split()
        klucb.save(first, path)
    with pytest.raises(FileExistsError, match="test.json.* has changed.*klucb.editing"):
        klucb.save(second, path)
    assert klucb.to_dict(klucb.load(path)) == klucb.to_dict(first)
    klucb.save(second, path.with_name("other.json"))
    klucb.save(klucb.KLUCB(2), path)  # it never came from there, so this is meant
    with pytest.raises(FileExistsError):
        klucb.save(first, path)
    path.unlink()
    klucb.save(first, path)
