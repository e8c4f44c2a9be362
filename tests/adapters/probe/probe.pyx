# cython: freethreading_compatible=True
"""Calls every export, once as Cython sees it and once through the header's table."""

from klucb cimport capi


cdef extern from "klucb.h":
    ctypedef struct klucb_family:
        pass
    ctypedef struct klucb_bandit:
        pass
    ctypedef struct klucb_api:
        double kl(double, double)
        double upper_bound(double, double)
        double lower_bound(double, double)
        double index(double, double, double, double, double)
        double family_kl(klucb_family*, double, double)
        double family_upper_bound(klucb_family*, double, double)
        double family_lower_bound(klucb_family*, double, double)
        double family_index(klucb_family*, double, double, double, double, double)
        void kl_array(klucb_family*, double*, double*, double*, Py_ssize_t)
        void upper_bound_array(klucb_family*, double*, double*, double*, Py_ssize_t)
        void lower_bound_array(klucb_family*, double*, double*, double*, Py_ssize_t)
        void index_array(
            klucb_family*, double*, double*, double, double, double, double*, Py_ssize_t
        )
        Py_ssize_t select(klucb_family*, double*, double*, double, double, double, Py_ssize_t)
        double max_expectation(double*, double*, Py_ssize_t, double, double*)
        double kinf(double*, double*, Py_ssize_t, double)
        klucb_bandit* bandit_new(klucb_family*, Py_ssize_t, double, double, int, int)
        Py_ssize_t bandit_select(klucb_bandit*)
        int bandit_update(klucb_bandit*, Py_ssize_t, double)
        void bandit_free(klucb_bandit*)
        void binomial_interval(double, double, double, int, double*, double*)
        void binomial_interval_array(double*, double*, double, int, double*, double*, Py_ssize_t)
    const klucb_api* klucb_import() except NULL
    enum:
        KLUCB_BERNOULLI, KLUCB_BOUNDED, KLUCB_BINOMIAL, KLUCB_POISSON, KLUCB_EXPONENTIAL
        KLUCB_GAMMA, KLUCB_GAUSSIAN, KLUCB_NEGATIVE_BINOMIAL
        KLUCB_BOTH_SIDES, KLUCB_LOWER_SIDE, KLUCB_UPPER_SIDE

KINDS = {
    "Bernoulli": (capi.BERNOULLI, KLUCB_BERNOULLI),
    "Bounded": (capi.BOUNDED, KLUCB_BOUNDED),
    "Binomial": (capi.BINOMIAL, KLUCB_BINOMIAL),
    "Poisson": (capi.POISSON, KLUCB_POISSON),
    "Exponential": (capi.EXPONENTIAL, KLUCB_EXPONENTIAL),
    "Gamma": (capi.GAMMA, KLUCB_GAMMA),
    "Gaussian": (capi.GAUSSIAN, KLUCB_GAUSSIAN),
    "NegativeBinomial": (capi.NEGATIVE_BINOMIAL, KLUCB_NEGATIVE_BINOMIAL),
}
SIDES = {
    "both": (capi.BOTH_SIDES, KLUCB_BOTH_SIDES),
    "lower": (capi.LOWER_SIDE, KLUCB_LOWER_SIDE),
    "upper": (capi.UPPER_SIDE, KLUCB_UPPER_SIDE),
}


def table_matches():
    """Say whether each member of the table is the Cython export of the same name."""
    cdef const klucb_api* api = klucb_import()
    return [
        <void*>api.kl == <void*>capi.kl,
        <void*>api.upper_bound == <void*>capi.upper_bound,
        <void*>api.lower_bound == <void*>capi.lower_bound,
        <void*>api.index == <void*>capi.index,
        <void*>api.family_kl == <void*>capi.family_kl,
        <void*>api.family_upper_bound == <void*>capi.family_upper_bound,
        <void*>api.family_lower_bound == <void*>capi.family_lower_bound,
        <void*>api.family_index == <void*>capi.family_index,
        <void*>api.kl_array == <void*>capi.kl_array,
        <void*>api.upper_bound_array == <void*>capi.upper_bound_array,
        <void*>api.lower_bound_array == <void*>capi.lower_bound_array,
        <void*>api.index_array == <void*>capi.index_array,
        <void*>api.select == <void*>capi.select,
        <void*>api.max_expectation == <void*>capi.max_expectation,
        <void*>api.kinf == <void*>capi.kinf,
        <void*>api.bandit_new == <void*>capi.bandit_new,
        <void*>api.bandit_select == <void*>capi.bandit_select,
        <void*>api.bandit_update == <void*>capi.bandit_update,
        <void*>api.bandit_free == <void*>capi.bandit_free,
        <void*>api.binomial_interval == <void*>capi.binomial_interval,
        <void*>api.binomial_interval_array == <void*>capi.binomial_interval_array,
    ]


def call(code, first, second):
    cdef capi.Family f = capi.Family(code[0], code[1], code[2])
    cdef double a[3]
    cdef double b[3]
    cdef double out[5][3]
    a, b = first, second
    with nogil:
        capi.kl_array(&f, a, b, out[0], 3)
        capi.upper_bound_array(&f, a, b, out[1], 3)
        capi.lower_bound_array(&f, a, b, out[2], 3)
        capi.index_array(&f, a, b, 50, 1, 2, out[3], 3)
    return {
        "kl": capi.kl(a[0], b[0]),
        "upper_bound": capi.upper_bound(a[0], b[0]),
        "lower_bound": capi.lower_bound(a[0], b[0]),
        "index": capi.index(a[0], b[0], 50, 1, 2),
        "family_kl": capi.family_kl(&f, a[0], b[0]),
        "family_upper_bound": capi.family_upper_bound(&f, a[0], b[0]),
        "family_lower_bound": capi.family_lower_bound(&f, a[0], b[0]),
        "family_index": capi.family_index(&f, a[0], b[0], 50, 1, 2),
        "kl_array": out[0],
        "upper_bound_array": out[1],
        "lower_bound_array": out[2],
        "index_array": out[3],
        "select": capi.select(&f, a, b, 50, 1, 2, 3),
        "max_expectation": capi.max_expectation(a, b, 3, 0.1, NULL),
        "kinf": capi.kinf(a, b, 3, 0.85),
    }


def play(code, table, Py_ssize_t arms):
    """Return a bandit's choices, and what three bad updates returned."""
    cdef capi.Family f = capi.Family(code[0], code[1], code[2])
    cdef capi.Bandit* bandit = capi.bandit_new(&f, arms, 1, 0, True, 5)
    if bandit == NULL:
        return None
    rows, path = [iter(row) for row in table], []
    for _ in table[0]:
        path.append(capi.bandit_select(bandit))
        capi.bandit_update(bandit, path[-1], next(rows[path[-1]]))
    refused = [
        capi.bandit_update(bandit, arm, reward)
        for arm, reward in ((-1, 0), (arms, 0), (0, float("nan")))
    ]
    capi.bandit_free(bandit)
    return path, refused


def intervals(double[::1] successes, double[::1] trials, double delta, side):
    """Return the first interval, and write all the ends over the counts."""
    cdef double lower, upper
    cdef int number = SIDES[side][0] if side in SIDES else side
    with nogil:
        capi.binomial_interval(successes[0], trials[0], delta, number, &lower, &upper)
        capi.binomial_interval_array(
            &successes[0], &trials[0], delta, number, &successes[0], &trials[0], trials.shape[0]
        )
    return lower, upper
