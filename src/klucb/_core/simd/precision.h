/* What a lane holds: doubles, or floats in a file that defines SINGLE. */
#ifndef KLUCB_PRECISION_H
#define KLUCB_PRECISION_H

#include <stdint.h>

#ifdef SINGLE
typedef float real;
typedef uint32_t real_bits;
#define MANTISSA 23
#else
typedef double real;
typedef uint64_t real_bits;
#define MANTISSA 52
#endif

/* A vector that straddles two cache lines costs two loads. */
#define ALIGNED _Alignas(64)

#define SIGN_BIT ((real_bits)1 << (8 * sizeof(real) - 1))
/* Adding this leaves an integer in the low bits. */
#define ROUNDER (1.5 * ((real_bits)1 << MANTISSA))

/* Per-function targets keep the rest of the build on the baseline instruction set. MSVC allows
   the intrinsics anywhere. A lane layer that needs a target defines LANE_TARGET first. */
#if defined(_MSC_VER) && !defined(__clang__)
#define LANE_ENTRY
#define LANE_FN static __forceinline
#elif defined(LANE_TARGET)
#define LANE_ENTRY __attribute__((target(LANE_TARGET)))
#define LANE_FN static inline __attribute__((always_inline, unused, target(LANE_TARGET)))
#else
#define LANE_ENTRY
#define LANE_FN static inline __attribute__((always_inline, unused))
#endif

#endif
