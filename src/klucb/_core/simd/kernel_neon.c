#include "dispatch.h"

#ifdef KLUCB_ARM
#include "lanes_neon.h"

#include "kernel.h"

DEFINE_KERNEL(neon)
#endif
