#include "dispatch.h"

#define SINGLE
#include "lanes_portable.h"

#include "screen.h"

DEFINE_SCREEN(portable)
