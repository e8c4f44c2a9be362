#include "dispatch.h"

#ifdef KLUCB_X86
#define SINGLE
#include "lanes_avx512.h"

#include "screen.h"

DEFINE_SCREEN(avx512)
#endif
