"""The C and Cython interface. Its declarations are in capi.pxd and include/klucb.h."""

from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.math cimport INFINITY, NAN

from klucb._core cimport family as forms
from klucb._core.ball cimport Distribution, ball_distance, ball_max
from klucb._core.bandits cimport Bandits, View, arrange
from klucb._core.batch cimport (
    DIVERGENCE, EXACT_LOWER, EXACT_UPPER, INDEX, LOWER, UPPER, Formula, Operation, Side, describe,
    describe_end, evaluate, solve_columns,
)
from klucb._core.columns cimport BLOCK, FLOAT64, Column, contiguous, positions, scatter
from klucb._core.divergence cimport divergence
from klucb._core.selection cimport SELECTED, Dice, select_arms
from klucb._core.solver cimport bernoulli_lower, bernoulli_upper, bound
from klucb._core.threshold cimport Threshold, arm_index, valid_threshold
from klucb._policies.engines.base cimport Engine

import numpy as _np

from klucb._arguments import labels as _labels
from klucb._policies.engines import leap as _leap


cdef extern from "klucb.h":
    """
    static klucb_api table;
    static void fill_table(void *const *functions)
    {
        table.abi_version = KLUCB_ABI_VERSION;
        table.size = sizeof table;
        memcpy((char *)&table + offsetof(klucb_api, kl), functions,
               sizeof table - offsetof(klucb_api, kl));
    }
    """
    const char* KLUCB_CAPSULE
    char table
    void fill_table(void** functions)


cdef const forms.Family* UNIT = forms.bernoulli()


cdef inline forms.Family form_of(const Family* family) noexcept nogil:
    return forms.make_family(family.kind, family.first, family.second) if family else UNIT[0]


cdef double kl(double p, double q) noexcept nogil:
    return divergence(UNIT, p, q)


cdef double upper_bound(double mean, double level) noexcept nogil:
    return bernoulli_upper(mean, level)


cdef double lower_bound(double mean, double level) noexcept nogil:
    return bernoulli_lower(mean, level)


cdef double index(double total, double count, double t, double alpha, double c) noexcept nogil:
    cdef Threshold threshold = Threshold(alpha, c, 0)
    return arm_index(UNIT, &threshold, total, count, t)


cdef double family_kl(const Family* family, double p, double q) noexcept nogil:
    cdef forms.Family form = form_of(family)
    return divergence(&form, p, q)


cdef double family_upper_bound(const Family* family, double mean, double level) noexcept nogil:
    cdef forms.Family form = form_of(family)
    return bound(&form, True, mean, level)


cdef double family_lower_bound(const Family* family, double mean, double level) noexcept nogil:
    cdef forms.Family form = form_of(family)
    return bound(&form, False, mean, level)


cdef double family_index(
    const Family* family, double total, double count, double t, double alpha, double c
) noexcept nogil:
    cdef forms.Family form = form_of(family)
    cdef Threshold threshold = Threshold(alpha, c, 0)
    return arm_index(&form, &threshold, total, count, t)


cdef void map_columns(
    Operation operation, const Family* family, double alpha, double c,
    const double* first, const double* second, double t, double* out, Py_ssize_t n,
) noexcept nogil:
    cdef Formula formula
    cdef Column inputs[3]
    describe(&formula, operation, form_of(family), alpha, c)
    inputs[0] = contiguous(first)
    inputs[1] = contiguous(second)
    inputs[2] = Column(<char*>&t, 0, FLOAT64)
    solve_columns(&formula, inputs, contiguous(out), n)


cdef void kl_array(
    const Family* family, const double* p, const double* q, double* out, Py_ssize_t n
) noexcept nogil:
    map_columns(DIVERGENCE, family, 0, 0, p, q, 0, out, n)


cdef void upper_bound_array(
    const Family* family, const double* mean, const double* level, double* out, Py_ssize_t n
) noexcept nogil:
    map_columns(UPPER, family, 0, 0, mean, level, 0, out, n)


cdef void lower_bound_array(
    const Family* family, const double* mean, const double* level, double* out, Py_ssize_t n
) noexcept nogil:
    map_columns(LOWER, family, 0, 0, mean, level, 0, out, n)


cdef void index_array(
    const Family* family, const double* sums, const double* counts, double t, double alpha,
    double c, double* out, Py_ssize_t n,
) noexcept nogil:
    map_columns(INDEX, family, alpha, c, sums, counts, t, out, n)


cdef Py_ssize_t select(
    const Family* family, const double* sums, const double* counts, double t, double alpha,
    double c, Py_ssize_t n,
) noexcept nogil:
    cdef Bandits bandits
    cdef Py_ssize_t winner = -1, stride = sizeof(double)
    cdef Dice dice = Dice(NULL, NULL, NULL, False)
    describe(&bandits.formula, INDEX, form_of(family), alpha, c)
    arrange(
        &bandits, 1, &n, View(<char*>sums, FLOAT64, 1, &n, &stride),
        View(<char*>counts, FLOAT64, 1, &n, &stride), View(<char*>&t, FLOAT64, 0, NULL, NULL),
    )
    if n > 0 and select_arms(&bandits, &dice, positions(&winner)) != SELECTED:
        winner = -1
    return winner


cdef double max_expectation(
    const double* weights, const double* values, Py_ssize_t n, double level, double* distribution
) noexcept nogil:
    return ball_max(Distribution(weights, values, n, -INFINITY, NULL), level, distribution, NULL)


cdef double kinf(
    const double* weights, const double* values, Py_ssize_t n, double mean
) noexcept nogil:
    return ball_distance(Distribution(weights, values, n, -INFINITY, NULL), mean)


cdef Bandit* bandit_new(
    const Family* family, Py_ssize_t arms, double alpha, double c, bint random_ties, uint64_t seed
) noexcept nogil:
    cdef Threshold threshold = Threshold(alpha, c, 0)
    if form_of(family).form == forms.FORM_INVALID or not valid_threshold(&threshold):
        return NULL
    with gil:
        if not 1 <= arms <= _labels.MOST_ARMS:
            return NULL
        try:
            wrapped = forms.FamilyBase(family.kind, family.first, family.second) if family else None
            engine = _leap.LeapingEngine(
                arms, wrapped, _np.random.PCG64(seed), not random_ties, threshold
            )
        except MemoryError:
            return NULL
        Py_INCREF(engine)
        return <Bandit*><PyObject*>engine


cdef Py_ssize_t bandit_select(Bandit* bandit) noexcept nogil:
    return (<Engine><PyObject*>bandit).choose() if bandit else -1


cdef int bandit_update(Bandit* bandit, Py_ssize_t arm, double reward) noexcept nogil:
    cdef PyObject* engine = <PyObject*>bandit
    if not (engine and 0 <= arm < (<Engine>engine).size):
        return -1
    if not (<Engine>engine).low <= reward <= (<Engine>engine).high:
        return -1
    (<Engine>engine).absorb(arm, (<Engine>engine).sums[arm] + reward, 1)
    return 0


cdef void bandit_free(Bandit* bandit) noexcept nogil:
    with gil:
        Py_XDECREF(<PyObject*>bandit)


cdef inline void describe_ends(Formula* ends, int side, double* delta) noexcept nogil:
    describe_end(ends, EXACT_LOWER, <Side>side)
    describe_end(ends + 1, EXACT_UPPER, <Side>side)
    if not BOTH_SIDES <= side <= UPPER_SIDE:
        delta[0] = NAN


cdef void binomial_interval(
    double successes, double trials, double delta, int side, double* lower, double* upper
) noexcept nogil:
    cdef Formula ends[2]
    describe_ends(ends, side, &delta)
    lower[0] = evaluate(ends, successes, trials, delta)
    upper[0] = evaluate(ends + 1, successes, trials, delta)


cdef void binomial_interval_array(
    const double* successes, const double* trials, double delta, int side, double* lower,
    double* upper, Py_ssize_t n,
) noexcept nogil:
    cdef Formula ends[2]
    cdef Column inputs[3]
    cdef double waiting[BLOCK]  # `lower` may be an input, which the upper ends still need
    cdef Py_ssize_t start = 0
    cdef int size
    describe_ends(ends, side, &delta)
    inputs[2] = Column(<char*>&delta, 0, FLOAT64)
    while start < n:
        size = <int>min(n - start, BLOCK)
        inputs[0], inputs[1] = contiguous(successes + start), contiguous(trials + start)
        solve_columns(ends, inputs, contiguous(waiting), size)
        solve_columns(ends + 1, inputs, contiguous(upper + start), size)
        scatter(waiting, size, contiguous(lower + start))
        start += size


# The members of klucb_api, in order. Append only.
cdef void* FUNCTIONS[21]
FUNCTIONS[:] = [
    <void*>kl, <void*>upper_bound, <void*>lower_bound, <void*>index,
    <void*>family_kl, <void*>family_upper_bound, <void*>family_lower_bound, <void*>family_index,
    <void*>kl_array, <void*>upper_bound_array, <void*>lower_bound_array, <void*>index_array,
    <void*>select, <void*>max_expectation, <void*>kinf,
    <void*>bandit_new, <void*>bandit_select, <void*>bandit_update, <void*>bandit_free,
    <void*>binomial_interval, <void*>binomial_interval_array,
]
fill_table(FUNCTIONS)
_C_API = PyCapsule_New(&table, KLUCB_CAPSULE, NULL)
