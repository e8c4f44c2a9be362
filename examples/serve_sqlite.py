"""A split test served by several processes, with SQLite as all that they share.

    python examples/serve_sqlite.py

One worker is killed, its visitors come again, and one period is reported twice. Nothing is lost or
doubled: a visitor's key is a primary key, `observe` replaces a period's totals, and `editing`
lets one job at a time change the test.
"""

import contextlib
import json
import multiprocessing
import random
import sqlite3
import tempfile
import time
from pathlib import Path

import klucb

RATES = {"old": 0.04, "new": 0.08}
PERIODS, WORKERS, VISITORS = 4, 3, 1000  # for each worker in each period
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE splits (period INTEGER PRIMARY KEY, split TEXT);
    CREATE TABLE visits (key TEXT PRIMARY KEY, period INTEGER, arm TEXT, reward REAL);
"""


def connect(folder: Path) -> contextlib.closing[sqlite3.Connection]:
    """Open the database, with each statement its own transaction."""
    connection = sqlite3.connect(folder / "site.db", timeout=60, isolation_level=None)
    connection.execute("PRAGMA synchronous = NORMAL")
    return contextlib.closing(connection)


def serve(folder: Path, keys: list[str], pause: float = 0) -> None:
    """Be a web server: read the current split, and log each visitor's first visit."""
    with connect(folder) as database:
        (text,) = database.execute("SELECT split FROM splits ORDER BY period DESC").fetchone()
        split = klucb.from_dict(json.loads(text))
        for key in keys:
            arm = split.arm(key)
            row = key, split.period, arm, random.Random(key).random() < RATES[arm]
            database.execute("INSERT OR IGNORE INTO visits VALUES (?, ?, ?, ?)", row)
            time.sleep(pause)


def collect(folder: Path, database: sqlite3.Connection, period: int) -> None:
    """Be the job that reports a period. Any number of them may run at once."""
    (text,) = database.execute("SELECT split FROM splits WHERE period = ?", [period]).fetchone()
    with klucb.editing(folder / "test.json") as test:
        # Counting under the lock means that no other job can have observed newer totals.
        rows = database.execute(
            "SELECT arm, sum(reward), count(*) FROM visits WHERE period = ? GROUP BY arm", [period]
        ).fetchall()
        sums, counts = ({row[0]: row[i] for row in rows} for i in (1, 2))
        test.observe(klucb.from_dict(json.loads(text)), sums, counts)


def open_period(folder: Path, database: sqlite3.Connection) -> None:
    """Save the test before the servers can see its new split."""
    with klucb.editing(folder / "test.json") as test:
        split = test.split()
    text = json.dumps(klucb.to_dict(split))
    database.execute("INSERT INTO splits VALUES (?, ?)", [split.period, text])


def kill_a_worker(folder: Path, database: sqlite3.Connection, keys: list[str]) -> None:
    """Let a slow worker serve some of these visitors, and kill it."""
    worker = multiprocessing.get_context("spawn").Process(target=serve, args=(folder, keys, 0.01))
    worker.start()
    served = "SELECT 1 FROM visits WHERE key = ?"
    while worker.is_alive() and not database.execute(served, [keys[20]]).fetchone():
        time.sleep(0.01)
    worker.kill()
    worker.join()


def main(folder: Path) -> None:
    """Run the test, and compare its totals with the database's."""
    klucb.save(klucb.SplitTest(list(RATES), shares="adaptive", seed=0), folder / "test.json")
    with connect(folder) as database, multiprocessing.get_context("spawn").Pool(WORKERS) as pool:
        database.executescript(SCHEMA)
        for period in range(PERIODS):
            open_period(folder, database)
            crowds = [[f"{period}-{w}-{i}" for i in range(VISITORS)] for w in range(WORKERS)]
            if period == 1:
                kill_a_worker(folder, database, crowds[0])
                collect(folder, database, period)  # too early, and so again below
            pool.starmap(serve, [(folder, keys) for keys in crowds])
            collect(folder, database, period)
        collect(folder, database, 0)  # a retry
        (rewards,) = database.execute("SELECT sum(reward) FROM visits").fetchone()
    report = klucb.load(folder / "test.json").report()
    print(report)
    print(f"{report.counts.sum():.0f} of {PERIODS * WORKERS * VISITORS} visitors were counted,")
    print(f"and {report.counts @ report.means:.0f} of {rewards:.0f} rewards.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
