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

/* Lists the places of those arms, in bandits laid end to end, that may have their bandit's largest
   index or an index of NaN, and returns how many. `t` has each bandit's round, or if `same_t` one
   for all. `bar` carries a lower bound from one part of a long bandit to the next, and starts at
   -inf. */
typedef int Screen(const Family *family, const Threshold *threshold, const double *sums,
                   const double *counts, const double *t, int same_t, int bandits, int arms,
                   float *bar, int *places);

/* All but the screen write NaN where they cannot certify a result; the first three then return 0. */
typedef struct {
    const char *name;
    int (*bounds)(const Family *family, int upper, const double *mean, const double *level,
                  double *out, int n);
    int (*divergences)(const Family *family, const double *p, const double *q, double *out, int n);
    /* If `same_t`, the first t stands for all. */
    int (*indices)(const Family *family, const Threshold *threshold, const double *sums,
                   const double *counts, const double *t, int same_t, double *out, int n);
    /* Of a Bernoulli bound, in its mean and its level. Only `by_mean` is marked with NaN. */
    void (*slopes)(int upper, const double *mean, const double *level, const double *bound,
                   double *by_mean, double *by_level, int n);
    Screen *screen;
} Kernel;

/* The kernels that this machine runs, fastest first, then NULL. */
const Kernel *klucb_kernel(int rank);

#endif
