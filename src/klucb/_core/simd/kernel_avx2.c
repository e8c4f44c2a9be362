#include "dispatch.h"

#ifdef KLUCB_X86
#include "lanes_avx2.h"

#include "kernel.h"

DEFINE_KERNEL(avx2)
#endif
