/* Leaving the floating-point flags as they were found: NumPy would warn of those that we raise. */
#ifndef KLUCB_FLAGS_H
#define KLUCB_FLAGS_H

#if defined(__x86_64__) && !defined(_WIN32)
/* All arithmetic is SSE's here, and feclearexcept would spend 100 ns on the x87's flags. */
#include <xmmintrin.h>
static inline int raised_flags(void) { return (int)_mm_getcsr(); }
static inline void restore_flags(int before)
{
    const unsigned inexact = 0x20; /* nothing looks at it, and it is nearly always up */
    if ((_mm_getcsr() ^ (unsigned)before) & ~inexact) _mm_setcsr((unsigned)before);
}
#else
#include <fenv.h>
static inline int raised_flags(void)
{
    return fetestexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW);
}
static inline void restore_flags(int before)
{
    int fresh = raised_flags() & ~before;
    if (fresh) feclearexcept(fresh);
}
#endif

#endif
