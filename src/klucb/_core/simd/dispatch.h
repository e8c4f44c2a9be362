/* The vector kernel's entry points, one set for each instruction set. */
#ifndef KLUCB_DISPATCH_H
#define KLUCB_DISPATCH_H

#include "family.h"
#include "threshold.h"

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define KLUCB_X86 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define KLUCB_ARM 1
#endif

/* A call takes n <= BLOCK elements. Its arrays must reach to a multiple of PADDING; what lies
   past n changes no result. */
#define BLOCK 256
#define PADDING 16

/* A difference of this much of its terms keeps eleven digits, which is enough for a slope. */
#define RESOLVED 1e-4

/* exp(-45) is far below an ulp: a bound that close to the end of its range is the end. */
#define SATURATED 45.0
/* exp(-746) of a probability is 0, and exp(-1500) of any double. */
#define UNDERFLOWED(form) ((form) == FORM_UNIT ? 746.0 : 1500.0)

#define MOST_TRIALS 9007199254740992.0 /* 2^53 */

/* The ends of an exact interval that are wanted. The C interface has the same numbers. */
typedef enum { SIDE_BOTH, SIDE_LOWER, SIDE_UPPER } Side;

/* What one call of the screen leaves for the next. */
typedef struct {
    double bar; /* a score that a long bandit's earlier parts reach: at first -inf */
    int rest;   /* the calls for which its sieve is not worth trying, which start at 0 */
} Screening;

/* What is worked in single precision, with twice the lanes. */
typedef struct {
    /* The roots of formulas.h, roughly. A is 0 past a level of `drained` times a, and NaN for a
       problem that floats cannot hold; it returns 0 if any is NaN. `unit` says that a + b = 1. */
    int (*roots)(int unit, double drained, const double *shrink, const double *grow,
                 const double *level, float *moved, float *left, int n);
    /* Bernoulli bounds, as the Kernel's are but in float32. NULL with no fused multiply, whose
       further roundings would leave too little room under 4 ulp. */
    int (*bounds)(int upper, const double *mean, const double *level, float *out, int n);
    /* Lists the places of those arms, in bandits laid end to end, that may have their bandit's
       largest index or an index of NaN, and returns how many. `t` has each bandit's round, or if
       `same_t` one for all. */
    int (*screen)(const Family *family, const Threshold *threshold, const double *sums,
                  const double *counts, const double *t, int same_t, int bandits, int arms,
                  Screening *so_far, int *places);
} Single;

/* Each writes NaN where it cannot certify a result, and then returns 0 if it returns a number. */
typedef struct {
    const char *name;
    int (*bounds)(const Family *family, int upper, const double *mean, const double *level,
                  double *out, int n);
    int (*divergences)(const Family *family, const double *p, const double *q, double *out, int n);
    /* An index is the upper bound of these. If `same_t`, the first t stands for all. */
    void (*levels)(const Family *family, const Threshold *threshold, const double *sums,
                   const double *counts, const double *t, int same_t, double *mean, double *level,
                   int n);
    /* Of a Bernoulli bound, in its mean and its level. Only `by_mean` is marked with NaN. */
    void (*slopes)(int upper, const double *mean, const double *level, const double *bound,
                   double *by_mean, double *by_level, int n);
    /* An end of the exact binomial interval. Only input outside the domain gives NaN. */
    double (*exact_end)(int upper, Side side, double successes, double trials, double delta);
    int (*exact_ends)(int upper, Side side, const double *successes, const double *trials,
                      const double *deltas, int same_delta, double *out, int n);
    const Single *single;
} Kernel;

/* Each instruction set's two files define SET as its name. */
#define JOINED(prefix, name) prefix##name
#define NAMED(prefix, name) JOINED(prefix, name)
#define OF_SET(prefix) NAMED(prefix, SET)

/* The kernels that this machine runs, fastest first, then NULL. */
const Kernel *klucb_kernel(int rank);

#endif
