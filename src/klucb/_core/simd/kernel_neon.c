#include "dispatch.h"

#ifdef KLUCB_ARM
#include "lanes_neon.h"

#include "kernel.h"

const Kernel klucb_kernel_neon = KERNEL("neon");
#endif
