import json
import shlex

import pytest

from klucb._cli import main


@pytest.fixture
def run(capsys):
    """Gives a command's status, each arm's successes and trials, and its standard error."""

    def run(arguments):
        status, (out, notes) = main(arguments), capsys.readouterr()
        rows = json.loads(out or "[]")
        totals = {r["arm"]: (round((r["mean"] or 0) * r["count"], 9), r["count"]) for r in rows}
        return status, totals, notes

    return run


@pytest.fixture
def rank(tmp_path, run):
    def rank(content, *flags, status=0):
        path = tmp_path / "it's a table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        found, totals, notes = run(["rank", str(path), "--format", "json", *flags])
        assert status in (found, None), notes
        assert "warning" not in notes.replace(str(path), "")
        return totals, notes

    return rank


@pytest.fixture
def offers(rank, run):
    """Runs each command that is offered for a table, and gives their totals."""

    def offers(content, *flags, status=2):
        lines = rank(content, *flags, status=status)[1].split("\n")
        commands = [line for line in lines if line.startswith("klucb rank ")]
        assert len(commands) <= 5
        found = []
        for command in commands:
            status, totals, notes = run(shlex.split(command, comments=True)[1:])
            assert status == 0, (command, notes)
            assert f"  # {len(totals)} arm" in command
            found.append(totals)
        return found

    return offers
