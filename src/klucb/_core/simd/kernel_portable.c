#include "lanes_portable.h"

#include "kernel.h"

const Kernel klucb_kernel_portable = KERNEL("portable");
