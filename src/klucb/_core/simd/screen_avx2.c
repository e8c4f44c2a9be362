#include "dispatch.h"

#ifdef KLUCB_X86
#define SINGLE
#include "lanes_avx2.h"

#include "screen.h"

DEFINE_SCREEN(avx2)
#endif
