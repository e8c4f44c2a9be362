#include "dispatch.h"

#include "lanes_portable.h"

#include "kernel.h"

DEFINE_KERNEL(portable)
