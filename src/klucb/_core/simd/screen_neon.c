#include "dispatch.h"

#ifdef KLUCB_ARM
#define SINGLE
#include "lanes_neon.h"

#include "screen.h"

DEFINE_SCREEN(neon)
#endif
