from klucb._core.columns cimport Column
from klucb._core.family cimport FORM_UNIT, Family, plain
from klucb._core.threshold cimport Threshold


cdef extern from "flags.h" nogil:
    int raised_flags()
    void restore_flags(int before)
    unsigned keep_subnormals()
    void restore_mode(unsigned mode)


cdef extern from "dispatch.h" nogil:
    ctypedef struct Screening:
        double bar
        int rest

    ctypedef enum Side:
        SIDE_BOTH
        SIDE_LOWER
        SIDE_UPPER

    const double MOST_TRIALS


# Append only: cached numba code holds these numbers.
cdef enum Operation:
    LOWER  # of a mean and a level
    UPPER
    DIVERGENCE  # of two means
    INDEX  # of a sum, a count and t
    MEAN  # of a sum and a count; impossible totals give NaN, and are not refused
    LEVEL  # of a count and t
    EXACT_LOWER  # of successes, trials and delta
    EXACT_UPPER


# What is computed for each element, and the first element that was refused.
cdef struct Formula:
    Operation operation
    Family family
    Threshold threshold
    Side side  # of an exact interval
    bint single  # whether a block of results holds floats, not doubles
    double epsilon  # of the type that an index's sums were added in, if that is narrow; or 0
    bint refused  # set when an element was outside the domain, and not for being NaN
    double culprit[3]


cdef double evaluate(const Formula* formula, double first, double second, double t) noexcept nogil
cdef double portable_end(bint upper, double successes, double trials, double delta) noexcept nogil
cdef bint solve_block(
    Formula* formula, const double* first, const double* second, const double* t, bint same_t,
    void* out, int n,
) noexcept nogil
cdef int screen_block(
    const Formula* formula, const double* sums, const double* counts, const double* t, bint same_t,
    int bandits, int arms, Screening* so_far, int* places,
) noexcept nogil
cdef void slopes_block(
    bint upper, const double* mean, const double* level, const double* value, double* by_mean,
    double* by_level, int n,
) noexcept nogil
cdef void solve_columns(
    Formula* formula, const Column* inputs, Column out, Py_ssize_t n
) noexcept nogil


cdef inline void describe(
    Formula* formula, Operation operation, Family family, double alpha, double c
) noexcept nogil:
    formula.operation, formula.family = operation, family
    formula.single = formula.refused = False
    formula.epsilon = 0
    formula.threshold = Threshold(alpha, c, 0)


cdef inline bint is_exact(Operation operation) noexcept nogil:
    return operation == EXACT_LOWER or operation == EXACT_UPPER


cdef inline void describe_end(Formula* formula, Operation end, Side side) noexcept nogil:
    describe(formula, end, plain(FORM_UNIT, 1), 0, 0)
    formula.side = side
