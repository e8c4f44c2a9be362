"""Figure 2 of Garivier and Cappé 2011, and its leaping policies carried on to 10^9 rounds.

    python examples/figure2.py docs/figure2.png [RUNS]

It needs matplotlib, numba and SciPy.
"""

import math
import sys

import numba
import numpy as np
from matplotlib.figure import Figure
from reproduce import HORIZON, TEN_ARMS, policies

import klucb


@numba.njit
def ucb_tuned(total: float, count: float, t: float) -> float:
    """Auer, Cesa-Bianchi and Fischer 2002."""
    mean, level = total / count, math.log(t) / count
    return mean + math.sqrt(level * min(0.25, mean * (1 - mean) + math.sqrt(2 * level)))


class PlainDMED(klucb.Policy):
    """The figure's DMED lists the arms whose index reaches the best mean. Its DMED+ is ours."""

    def __init__(self, arms: int) -> None:
        super().__init__(arms)
        self.listed = list(range(arms))

    def select(self) -> int:
        """Take the next arm, from a new list if this one is used up."""
        if not self.listed:
            sums, counts = self.sums, self.counts
            (hopeful,) = (klucb.index(sums, counts) >= max((sums / counts).tolist())).nonzero()
            self.listed = hopeful.tolist()
        return self.listed.pop()


def main(path: str, runs: int) -> None:
    """Save the picture, and print both tables."""
    known = policies() | {"UCB-Tuned": klucb.IndexPolicy(10, ucb_tuned)}
    known |= {"DMED+": known["DMED"], "DMED": PlainDMED(10)}
    far = ["UCB", "MOSS", "KL-UCB", "CP-UCB", "DMED+", "KL-UCB+"]
    near = [*far, "UCB-V", "UCB-Tuned", "DMED"]
    figure = Figure(figsize=(12, 4), layout="constrained")
    left, middle, right = figure.subplots(1, 3, width_ratios=[4, 3, 4])

    study = klucb.compare({n: known[n] for n in near}, TEN_ARMS, HORIZON, runs=runs, seed=0)
    klucb.plot_regret(study, ax=left, band="standard_error").set_xlim(left=100)
    klucb.plot_final_regret(study, ax=middle).set_xlim(right=600)
    left.set_title("Garivier and Cappé's Figure 2")
    middle.set_title("Its spread over the runs")
    print(study)

    times = np.geomspace(100, 1e9, 100).round()
    study = klucb.compare(
        {n: known[n] for n in far}, TEN_ARMS, 1e9, runs=runs // 2, seed=0, checkpoints=times
    )
    klucb.plot_regret(study, ax=right).set_title("On to a billion rounds")
    print(study)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 100)
