"""Builds the baselines, starts the peer, and prints the table of ratios."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest

import klucb
from benchmarks.cases import PEER_DATA
from benchmarks.targets import Ratio
from klucb._support.text import text_table
from tests.processes import ROOT, build, load

MEASURED = pytest.StashKey[dict[Ratio, Any]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the paths of what is not in the repository."""
    parser.addoption("--smpybandits", help="a Python that has SMPyBandits")
    parser.addoption("--captions", help="the caption contest's table of votes")


@pytest.fixture(scope="session")
def tools(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Any]:
    """What the cases need."""
    folder, peers = tmp_path_factory.mktemp("native"), {}

    def option(name: str) -> str:
        return request.config.getoption(name) or pytest.skip(f"needs --{name}=PATH")

    def asking(name: str, work: str, command: list[Any], **variables: str) -> Callable[[], None]:
        if name not in peers:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            peers[name] = subprocess.Popen(command, cwd=ROOT, env=os.environ | variables, **pipes)

        def ask() -> None:
            print(work, file=peers[name].stdin, flush=True)
            assert peers[name].stdout.readline() == "done\n"

        return ask

    def peer(work: str) -> Callable[[], None]:
        np.savez(folder / "data.npz", **PEER_DATA)
        script = ROOT / "benchmarks/smpybandits_peer.py"
        return asking("peer", work, [option("smpybandits"), script, folder / "data.npz"])

    def on_path(path: str, case: str) -> Callable[[], None]:
        command = [sys.executable, "-m", "benchmarks.other_path"]
        return asking(path, case, command, KLUCB_SIMD=path)

    yield SimpleNamespace(
        native=load("native", build("benchmarks", folder)),
        folder=folder,
        peer=peer,
        on_path=on_path,
        captions=lambda: option("captions"),
        measured=request.config.stash.setdefault(MEASURED, {}),
    )
    for process in peers.values():
        process.communicate()


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    """Print each ratio that was measured."""
    rows = []
    for (over, under, least, most, allowance), figures in config.stash.get(MEASURED, {}).items():
        target = f">= {least}" if least else f"<= {most}" if most is not None else ""
        target += f" + {allowance} ns" if allowance else ""
        highest = np.inf if most is None else most + allowance / figures[1]
        verdict = "" if (least or 0) <= figures[-1] <= highest else "MISSED"
        rows.append((over, under, *(float(f"{x:.3g}") for x in figures), target, verdict))
    if rows:
        terminalreporter.section(f"ratios, on the {klucb.build_info()['simd']} path")
        headers = ("this", "over this", "ns", "ns", "ratio", "target", "")
        terminalreporter.line(text_table(headers, list(zip(*rows, strict=True))))
