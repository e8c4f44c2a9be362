/* A family of reward distributions, reduced to what the solver needs. */
#ifndef KLUCB_FAMILY_H
#define KLUCB_FAMILY_H

typedef enum {
    FORM_UNIT,     /* Bernoulli: FORM_INTERVAL on [0, 1], with its constants folded */
    FORM_INTERVAL, /* bounded, binomial, and Poisson as the interval [0, inf) */
    FORM_GAMMA,    /* gamma, and exponential as its shape 1 */
    FORM_PASCAL,   /* negative binomial */
    FORM_GAUSSIAN,
    FORM_INVALID
} Form;

typedef struct {
    Form form;
    double low, high; /* the range of means */
    double unit;      /* a power of two that brings the range near 1 */
    double per_unit;  /* 1 / unit */
    double weight;    /* the solver's level over the caller's */
    double trials;    /* an interval's Bernoulli trials in one reward */
    double shape;     /* the gamma law's; for FORM_PASCAL, that of its mixture of Poisson laws */
    double sigma;     /* the Gaussian's standard deviation */
    int stretched;    /* the ends are any two numbers, and accuracy is relative to them */
} Family;

#endif
