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

/* A call takes n <= BLOCK elements, n being a multiple of PADDING. */
#define BLOCK 256
#define PADDING 4

typedef struct {
    const char *name;
    /* Writes NaN where it cannot certify a bound, and returns 0 if it did so anywhere. */
    int (*bounds)(const Family *family, int upper, const double *mean, const double *level,
                  double *out, int n);
    /* An index's mean and level, given power = counts^alpha. The mean is NaN where the
       scalar code must decide. */
    void (*levels)(const Family *family, const Threshold *threshold, const double *sums,
                   const double *counts, const double *t, const double *power, double *mean,
                   double *level, int n);
} Kernel;

/* The kernels that this machine runs, fastest first, then NULL. */
const Kernel *klucb_kernel(int rank);

#endif
