/* klucb for C and C++ extensions. See "Embedding klucb" in the manual.

       static const klucb_api *klucb;
       ... in the module's init function:  if (!(klucb = klucb_import())) return NULL;
       ... anywhere, without the GIL:      klucb->upper_bound(0.3, 0.1);

   Input outside the domain gives NaN, -1 or NULL, and sets no exception. A NULL family is
   Bernoulli. Arrays are contiguous, and `out` may be one of the inputs. */
#ifndef KLUCB_H
#define KLUCB_H

#include <Python.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases only append to klucb_api, which leaves this number as it is. */
#define KLUCB_ABI_VERSION 1
#define KLUCB_CAPSULE "klucb.capi._C_API"

enum {
    KLUCB_BERNOULLI = 0,
    KLUCB_BOUNDED = 1,  /* first = low, second = high */
    KLUCB_BINOMIAL = 2, /* first = trials */
    KLUCB_POISSON = 3,
    KLUCB_EXPONENTIAL = 4,
    KLUCB_GAMMA = 5,            /* first = shape */
    KLUCB_GAUSSIAN = 6,         /* first = sigma */
    KLUCB_NEGATIVE_BINOMIAL = 7 /* first = successes */
};

enum { KLUCB_BOTH_SIDES = 0, KLUCB_LOWER_SIDE = 1, KLUCB_UPPER_SIDE = 2 };

typedef struct {
    int kind;
    double first, second;
} klucb_family;

typedef struct klucb_bandit klucb_bandit;

typedef struct {
    uint32_t abi_version;
    uint32_t size; /* of this table, in the installed klucb */

    double (*kl)(double p, double q);
    double (*upper_bound)(double mean, double level);
    double (*lower_bound)(double mean, double level);
    double (*index)(double sum, double count, double t, double alpha, double c);

    double (*family_kl)(const klucb_family *, double p, double q);
    double (*family_upper_bound)(const klucb_family *, double mean, double level);
    double (*family_lower_bound)(const klucb_family *, double mean, double level);
    double (*family_index)(const klucb_family *, double sum, double count, double t, double alpha,
                           double c);

    void (*kl_array)(const klucb_family *, const double *p, const double *q, double *out,
                     Py_ssize_t n);
    void (*upper_bound_array)(const klucb_family *, const double *mean, const double *level,
                              double *out, Py_ssize_t n);
    void (*lower_bound_array)(const klucb_family *, const double *mean, const double *level,
                              double *out, Py_ssize_t n);
    void (*index_array)(const klucb_family *, const double *sums, const double *counts, double t,
                        double alpha, double c, double *out, Py_ssize_t n);
    /* The first arm with the largest index. */
    Py_ssize_t (*select)(const klucb_family *, const double *sums, const double *counts, double t,
                         double alpha, double c, Py_ssize_t n);

    /* `distribution` may be NULL. */
    double (*max_expectation)(const double *weights, const double *values, Py_ssize_t n,
                              double level, double *distribution);
    double (*kinf)(const double *weights, const double *values, Py_ssize_t n, double mean);

    /* KL-UCB. `bandit_new` and `bandit_free` take the GIL for a moment. One thread at a time
       may use a bandit. `bandit_update` returns 0, or -1 having changed nothing. */
    klucb_bandit *(*bandit_new)(const klucb_family *, Py_ssize_t arms, double alpha, double c,
                                int random_ties, uint64_t seed);
    Py_ssize_t (*bandit_select)(klucb_bandit *);
    int (*bandit_update)(klucb_bandit *, Py_ssize_t arm, double reward);
    void (*bandit_free)(klucb_bandit *);

    /* `side` is one of the KLUCB_..._SIDE numbers. `lower` and `upper` may each be an input. */
    void (*binomial_interval)(double successes, double trials, double delta, int side,
                              double *lower, double *upper);
    void (*binomial_interval_array)(const double *successes, const double *trials, double delta,
                                    int side, double *lower, double *upper, Py_ssize_t n);
} klucb_api;

/* Needs the GIL. Returns NULL with ImportError set if klucb is absent or does not match. */
static inline const klucb_api *klucb_import(void)
{
    const klucb_api *api;
    PyObject *module = PyImport_ImportModule("klucb.capi");
    if (!module) return NULL;
    Py_DECREF(module);
    api = (const klucb_api *)PyCapsule_Import(KLUCB_CAPSULE, 0);
    if (!api) {
        PyErr_SetString(PyExc_ImportError, "the installed klucb has no C interface");
    } else if (api->abi_version != KLUCB_ABI_VERSION || api->size < sizeof(klucb_api)) {
        PyErr_Format(PyExc_ImportError,
                     "this module was built for klucb's C interface version %d with %d bytes, but "
                     "the installed klucb has version %d with %d: upgrade klucb or rebuild",
                     KLUCB_ABI_VERSION, (int)sizeof(klucb_api), (int)api->abi_version,
                     (int)api->size);
        api = NULL;
    }
    return api;
}

#ifdef __cplusplus
}
#endif

#endif
