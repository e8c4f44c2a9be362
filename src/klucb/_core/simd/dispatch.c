#include "dispatch.h"

#include <stddef.h>

#ifdef KLUCB_X86
#include <stdint.h>
#if defined(_MSC_VER) && !defined(__clang__)
#include <immintrin.h>
#include <intrin.h>
static void cpu_leaf(int leaf, int registers[4]) { __cpuidex(registers, leaf, 0); }
static uint64_t saved_state(void) { return _xgetbv(0); }
#else
/* Not __builtin_cpu_supports: its runtime symbol is missing from some toolchains. */
#include <cpuid.h>
static void cpu_leaf(int leaf, int registers[4])
{
    __cpuid_count(leaf, 0, registers[0], registers[1], registers[2], registers[3]);
}
static uint64_t saved_state(void)
{
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

/* Whether the processor has AVX with FMA and these features of leaf 7, and the operating system
   saves these sets of registers. */
static int has(int features, uint64_t sets)
{
    const int fma = 1 << 12, osxsave = 1 << 27, avx = 1 << 28;
    const int needed = fma | osxsave | avx;
    int registers[4];
    cpu_leaf(0, registers);
    if (registers[0] < 7) return 0;
    cpu_leaf(1, registers);
    if ((registers[2] & needed) != needed || (saved_state() & sets) != sets) return 0;
    cpu_leaf(7, registers);
    return (registers[1] & features) == features;
}

enum { AVX2 = 1 << 5, AVX512F = 1 << 16, AVX512DQ = 1 << 17 };
enum { XMM_AND_YMM = 0x06, MASKS_AND_ZMM = 0xe0 };
static int has_avx2(void) { return has(AVX2, XMM_AND_YMM); }
static int has_avx512(void) { return has(AVX2 | AVX512F | AVX512DQ, XMM_AND_YMM | MASKS_AND_ZMM); }
#endif

extern const Kernel klucb_kernel_avx512, klucb_kernel_avx2, klucb_kernel_neon,
    klucb_kernel_portable;

/* Every instruction set of this architecture, fastest first. */
static const struct {
    const Kernel *kernel;
    int (*supported)(void); /* NULL if every processor has it */
} SETS[] = {
#ifdef KLUCB_X86
    {&klucb_kernel_avx512, has_avx512},
    {&klucb_kernel_avx2, has_avx2},
#endif
#ifdef KLUCB_ARM
    {&klucb_kernel_neon, NULL},
#endif
    {&klucb_kernel_portable, NULL},
};

const Kernel *klucb_kernel(int rank)
{
    size_t i;
    for (i = 0; i < sizeof SETS / sizeof SETS[0]; i++) {
        if ((!SETS[i].supported || SETS[i].supported()) && rank-- == 0) return SETS[i].kernel;
    }
    return NULL;
}
