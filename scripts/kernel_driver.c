/* Runs the vector kernel without Python, for emulated_kernel.py.

   Writes the kernel's name on a line. Then, for each Family, and a block each of means, levels
   and rounds on standard input, writes the lower bounds, the upper bounds, and the index's
   levels for a count of 1. */
#include <stdio.h>

#include "dispatch.h"

int main(void)
{
    const Kernel *kernel = klucb_kernel(0);
    double in[3][BLOCK], out[4][BLOCK], ones[BLOCK];
    const Threshold threshold = {0, 3, 0};
    Family family;
    int i;
    for (i = 0; i < BLOCK; i++) ones[i] = 1;
    puts(kernel->name);
    while (fread(&family, sizeof family, 1, stdin) && fread(in, sizeof in, 1, stdin)) {
        for (i = 0; i < 2; i++) kernel->bounds(&family, i, in[0], in[1], out[i], BLOCK);
        kernel->levels(&family, &threshold, in[0], ones, in[2], ones, out[3], out[2], BLOCK);
        fwrite(out, sizeof out[0], 3, stdout);
    }
    return 0;
}
