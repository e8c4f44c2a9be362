#include "dispatch.h"

#ifdef KLUCB_X86
#include "lanes_avx512.h"

#include "kernel.h"

DEFINE_KERNEL(avx512)
#endif
