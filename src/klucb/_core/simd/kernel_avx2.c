#include "dispatch.h"

#ifdef KLUCB_X86
#include "lanes_avx2.h"

#include "kernel.h"

const Kernel klucb_kernel_avx2 = KERNEL("avx2");
#endif
