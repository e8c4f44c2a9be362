# cython: embedsignature=True, embedsignature.format=clinic
"""`binomial_interval`. Each end is one operation of the array loop."""

cimport numpy as cnp
from libc.math cimport isnan

from klucb._core.batch cimport (
    EXACT_LOWER, EXACT_UPPER, SIDE_BOTH, SIDE_LOWER, SIDE_UPPER, Formula, Operation, Side,
    describe_end, evaluate, raised_flags, restore_flags,
)
from klucb._core.operands cimport plain_number
from klucb._core.ufuncs cimport solve_plain

from klucb._arguments.calling import apply
from klucb._arguments.errors import shown
from klucb._arguments.labelled import on_series
from klucb._core.ufuncs import klucb_exact_lower, klucb_exact_upper

cnp.import_array()

SIDES = {"both": SIDE_BOTH, "lower": SIDE_LOWER, "upper": SIDE_UPPER}
cdef tuple NAMES = ("successes", "trials", "delta")


cpdef int side_number(side) except -1:
    """Return the number of a side's name."""
    if not (isinstance(side, str) and side in SIDES):
        raise ValueError(f"side must be 'both', 'lower' or 'upper', got {shown(side)}")
    return SIDES[side]


cdef object plain_end(Operation end, Side side, successes, trials, delta):
    cdef Formula formula
    describe_end(&formula, end, side)
    return solve_plain(&formula, successes, trials, delta, None, False)


cdef object any_end(Operation end, Side side, successes, trials, delta):
    values = plain_end(end, side, successes, trials, delta)
    if values is None and isinstance(delta, float):
        values = on_series(lambda k, n: plain_end(end, side, k, n, delta), successes, trials)
    if values is None:
        ufunc = klucb_exact_upper if end == EXACT_UPPER else klucb_exact_lower
        values = apply(ufunc, NAMES, (successes, trials, delta), (<int>side,), None, 1)
    return values


def binomial_interval(successes, trials, delta=0.05, *, side="both"):
    """Return Clopper and Pearson's exact confidence interval for a rate of success.

    At the lower end, so many successes or more have the chance delta / 2. At the upper end, so
    many or fewer have that chance [1]_. So whatever the true rate is, the interval misses it with
    a chance of at most delta. That needs independent outcomes of 0 or 1, and a number of trials
    that was fixed in advance.

    Parameters
    ----------
    successes, trials : float or array_like
        Counts with 0 <= successes <= trials <= 2**53. They may be fractional: for k of n, the ends
        are quantiles of Beta(k, n - k + 1) and Beta(k + 1, n - k).
    delta : float or array_like, default 0.05
        The chance of a miss, in (0, 1). With one side it is at most 0.5. It broadcasts with the
        counts.
    side : {"both", "lower", "upper"}, default "both"
        With "lower", the lower end has all of delta, and the upper end is 1. With "upper", the
        upper end has it, and the lower end is 0.

    Returns
    -------
    lower, upper : float or ndarray
        Floats if the arguments are numbers. A pandas, xarray, Dask or masked array gives results
        of the same kind. No trials give 0 and 1, and NaN gives NaN.

    Raises
    ------
    ValueError
        If the counts are impossible, or delta is outside its range.

    See Also
    --------
    klucb.upper_bound : A wider bound, which holds for any rewards in a range.
    klucb.confidence_sequence : Intervals that hold however often you look.
    klucb.BayesUCB : A policy whose index is such a quantile.

    References
    ----------
    .. [1] C. J. Clopper and E. S. Pearson, "The Use of Confidence or Fiducial Limits Illustrated
       in the Case of the Binomial", Biometrika 1934.

    Examples
    --------
    >>> import klucb
    >>> [round(end, 6) for end in klucb.binomial_interval(30, 100)]
    [0.212406, 0.399815]
    >>> klucb.binomial_interval([0, 3], 1000, side="upper")[1].round(6)
    array([0.002991, 0.007735])
    """
    cdef Side wanted = <Side>side_number(side)
    cdef Formula formula
    cdef double k = 0, n = 0, risk = 0, lower, upper
    cdef int flags
    if plain_number(successes, &k) and plain_number(trials, &n) and plain_number(delta, &risk):
        flags = raised_flags()
        describe_end(&formula, EXACT_LOWER, wanted)
        lower = evaluate(&formula, k, n, risk)
        formula.operation = EXACT_UPPER
        upper = evaluate(&formula, k, n, risk)
        restore_flags(flags)
        if not isnan(lower) or isnan(k) or isnan(n) or isnan(risk):
            return lower, upper
    return (
        any_end(EXACT_LOWER, wanted, successes, trials, delta),
        any_end(EXACT_UPPER, wanted, successes, trials, delta),
    )
