"""What a simulation returns, and its file."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klucb._arguments.arrays import Floats, doubles, within
from klucb._simulation.archive import read_archive, write_archive
from klucb._support.extras import require
from klucb._support.files import Path
from klucb._support.naming import public
from klucb._support.state import State, check_kind, field, header
from klucb._support.text import text_table

_ARRAYS = ("times", "regret", "pulls")
# Of fewer runs, one often carries half by chance; and so many are enough for a standard error.
_FEWEST_RUNS, _MANY_RUNS = 5, 100


def standard_error_of(samples: Floats) -> Floats:
    """Return the standard error of the mean of the rows; NaN if there is only one."""
    if len(samples) == 1:
        return np.full(samples.shape[1:], np.nan)
    return np.asarray(samples.std(axis=0, ddof=1) / np.sqrt(len(samples)))


def _as(dtype: type, values: Any) -> Any:
    """Return values as an array, of this type if that changes none of them."""
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or array.dtype == dtype:
        return array
    with np.errstate(invalid="ignore"):
        converted: NDArray[Any] = array.astype(dtype)
    return converted if np.array_equal(converted, array) else array


def _check_arrays(state: State) -> None:
    """Refuse arrays that a file may not hold."""
    times, regret, pulls = arrays = [field(state, name, np.ndarray) for name in _ARRAYS]
    layout = [(array.dtype.kind, array.ndim) for array in arrays]
    if layout != [("i", 1), ("f", 2), ("i", 2)] or regret.shape != (len(pulls), len(times)):
        found = [f"{array.dtype} of shape {array.shape}" for array in arrays]
        raise ValueError(f"{_ARRAYS} do not fit together, got {found}")
    history, shape = state.get("checkpoint_pulls"), (*regret.shape, pulls.shape[1])
    if history is not None and (history.dtype.kind, history.shape) != ("i", shape):
        raise ValueError(f"checkpoint_pulls must be {shape} integers, got {history.shape}")


@public
class Result:
    """What `simulate` returns. The parameters are also its attributes.

    Parameters
    ----------
    times : ndarray, shape (C,)
        The checkpoints: the rounds at which regret was recorded.
    regret : ndarray, shape (runs, C)
        Each run's regret at each checkpoint.
    pulls : ndarray, shape (runs, K)
        Each run's pulls of each arm at the horizon.
    settings : dict
        A description of the policy, the problem and the library versions. It may be empty if you
        computed the regret yourself. The result then has no `seed` or `means`, and its `rate` is
        None.
    checkpoint_pulls : ndarray, shape (runs, C, K), optional
        The pulls at each checkpoint, if they were asked for.

    See Also
    --------
    klucb.simulate : The function that makes one.
    klucb.Study : Several results whose runs pair up.
    klucb.plot_regret : Draw results over time.

    Examples
    --------
    >>> import klucb
    >>> result = klucb.simulate(klucb.KLUCB(2), [1, 0], 1000, runs=5, checkpoints=[10])
    >>> result.times, result.mean
    (array([  10, 1000]), array([1., 1.]))
    """

    def __init__(
        self,
        times: NDArray[np.int64],
        regret: Floats,
        pulls: NDArray[np.int64],
        settings: State,
        checkpoint_pulls: NDArray[np.int64] | None = None,
    ) -> None:
        self.times: NDArray[np.int64] = _as(np.int64, times)
        self.regret: Floats = _as(np.float64, regret)
        self.pulls: NDArray[np.int64] = _as(np.int64, pulls)
        if self.pulls.ndim != 2 or self.regret.shape != (len(self.pulls), self.times.size):
            raise ValueError(
                "regret must have a row for each row of pulls and a column for each of times, "
                f"got shapes {self.regret.shape}, {self.pulls.shape} and {self.times.shape}"
            )
        self.settings = settings
        self.checkpoint_pulls: NDArray[np.int64] | None = (
            None if checkpoint_pulls is None else _as(np.int64, checkpoint_pulls)
        )

    def _setting(self, *path: str, required: bool = False) -> Any:
        """Return a nested setting, or None if a result that was made by hand lacks it."""
        found: Any = self.settings
        for name in path:
            found = found.get(name) if isinstance(found, dict) else None
        if found is None and required:
            raise AttributeError(f"this result's settings give no {path[-1]}")
        return found

    @property
    def seed(self) -> int:
        """The seed that repeats this result, even if none was given."""
        return int(self._setting("seed", required=True))

    @property
    def means(self) -> Floats:
        """The problem's means: for a `Prior`, one more axis, for the runs."""
        return np.array(self._setting("problem", "means", required=True))

    @property
    def rate(self) -> float | None:
        """C in the problem's asymptotic rate C log T, or None if it has none.

        For an `Empirical` problem, the arms may be any distributions on the policy's range.
        """
        rate: float | None = self._setting("rate")
        return rate

    @property
    def mean(self) -> Floats:
        """The mean regret at each checkpoint."""
        return np.asarray(self.regret.mean(axis=0))

    @property
    def standard_error(self) -> Floats:
        """The standard error of `mean`; NaN for a single run."""
        return standard_error_of(self.regret)

    def quantile(self, q: ArrayLike) -> Floats:
        """Return the regret's quantiles over the runs.

        Parameters
        ----------
        q : float or array_like
            In [0, 1].

        Returns
        -------
        ndarray
            The shape of `q`, then an axis for the checkpoints.

        Examples
        --------
        >>> import klucb
        >>> result = klucb.simulate(klucb.KLUCB(2), [1, 0], 1000, runs=5, checkpoints=[10])
        >>> result.quantile([0.1, 0.5, 0.9]).shape
        (3, 2)
        """
        q = doubles("q", q)
        within("q", q, 0, 1)
        return np.asarray(np.quantile(self.regret, q, axis=0))

    def _columns(self) -> dict[str, Any]:
        low, median, high = self.quantile([0.05, 0.5, 0.95])
        spread = {"standard_error": self.standard_error, "q05": low, "median": median, "q95": high}
        return {"t": self.times, "mean": self.mean} | spread

    def summary(self) -> str:
        """Return a short table of the regret over time.

        Returns
        -------
        str
            A title, up to six checkpoints, and a warning if a few runs carry most of the mean.

        Examples
        --------
        >>> import klucb
        >>> result = klucb.simulate(klucb.KLUCB(2), [1, 0], 1000, runs=5, checkpoints=[10])
        >>> result.summary().splitlines()[0]
        'Regret of KLUCB, 2 arms, 5 runs'
        """
        rows = np.unique(np.linspace(self.times.size - 1, 0, 6).round().astype(int))
        columns = self._columns()
        table = text_table(list(columns), [column[rows].tolist() for column in columns.values()])
        runs, arms = self.pulls.shape
        kind = self._setting("policy", "kind") or "a policy"
        title = f"Regret of {kind}, {arms} arms, {runs} runs{self._schedule()}"
        return "\n".join([title, table, *self._caveats("the final regret")])

    def _schedule(self) -> str:
        """Return those of delay, batch and plays that are unusual, each after a comma."""
        usual = {"delay": 0, "batch": 1, "plays": 1}
        given = {name: self._setting(name) for name in usual}
        return "".join(f", {k}={v}" for k, v in given.items() if v not in (None, usual[k]))

    def _caveats(self, subject: str) -> list[str]:
        """Return a line if a few runs carry most of the final mean. It then depends on how many
        such runs happened to occur, which the standard error reflects poorly."""
        final = np.sort(self.regret[:, -1])[::-1]
        if final.size < _FEWEST_RUNS or not (final[-1] >= 0 and 0 < final.sum() < np.inf):
            return []
        shares = np.cumsum(final) / final.sum()
        few = int((shares <= 0.5).sum()) + 1
        if few > min(max(1, final.size / 10), _MANY_RUNS):
            return []
        return [
            f"{few} of the {final.size} runs carr{'y' if few > 1 else 'ies'} {shares[few - 1]:.0%} "
            f"of {subject}, so its standard error may mislead: see plot_tail, or make more runs."
        ]

    def __repr__(self) -> str:
        return self.summary()

    def to_dataframe(self) -> Any:
        """Return the regret's mean, standard error and quantiles. Needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each checkpoint.

        Examples
        --------
        >>> import klucb
        >>> result = klucb.simulate(klucb.KLUCB(2), [1, 0], 1000, runs=5, checkpoints=[10])
        >>> list(result.to_dataframe())
        ['t', 'mean', 'standard_error', 'q05', 'median', 'q95']
        """
        return require("pandas", "pandas").DataFrame(self._columns())

    def save(self, path: Path) -> None:
        """Write an .npz file. If that fails, the previous file stays whole.

        Parameters
        ----------
        path : str or path-like
            The file to write. No suffix is added.

        Examples
        --------
        >>> import klucb
        >>> result = klucb.simulate(klucb.KLUCB(2), [1, 0], 1000, runs=5, checkpoints=[10])
        >>> result.save("result.npz")
        """
        write_archive(path, self.__getstate__())

    @classmethod
    def load(cls, path: Path) -> Result:
        """Read what `save` wrote. No code in the file is run.

        Parameters
        ----------
        path : str or path-like
            The file.

        Returns
        -------
        Result
            As it was saved.

        Examples
        --------
        >>> import klucb
        >>> result = klucb.simulate(klucb.KLUCB(2), [1, 0], 1000, runs=5, checkpoints=[10])
        >>> result.save("result.npz")
        >>> klucb.Result.load("result.npz").mean
        array([1., 1.])
        """
        result = cls.__new__(cls)
        read_archive(path, "a result", result.__setstate__)
        return result

    def __getstate__(self) -> State:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        if self.checkpoint_pulls is not None:
            arrays["checkpoint_pulls"] = self.checkpoint_pulls
        _check_arrays(arrays)  # now, and not when it is too late to mend them
        return header("Result") | {"settings": self.settings} | arrays

    def __setstate__(self, state: State) -> None:
        check_kind(state, "Result")
        _check_arrays(state)
        settings = field(state, "settings", dict)
        if "klucb" in settings:  # the simulator wrote them
            field(field(settings, "policy", dict), "kind", str)
            field(field(settings, "problem", dict), "means", list)
            field(settings, "seed", int)
            field(settings, "rate", float, type(None))
        times, regret, pulls = (state[name] for name in _ARRAYS)
        Result.__init__(self, times, regret, pulls, settings, state.get("checkpoint_pulls"))
