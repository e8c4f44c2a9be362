/* Runs the vector kernel without Python, for emulated_kernel.py.

   Writes the kernel's name on a line. Then, for each Family, and a block each of means, levels
   and rounds on standard input, writes the lower bounds, the upper bounds, and the indices
   of one arm in those rounds. */
#include <stdio.h>

#include "dispatch.h"

int main(void)
{
    const Kernel *kernel = klucb_kernel(0);
    double in[3][BLOCK], out[3][BLOCK], sums[BLOCK], counts[BLOCK];
    const Threshold threshold = {0.5, 3, 0};
    Family family;
    int i;
    for (i = 0; i < BLOCK; i++) sums[i] = 0.5, counts[i] = 40;
    puts(kernel->name);
    while (fread(&family, sizeof family, 1, stdin) && fread(in, sizeof in, 1, stdin)) {
        for (i = 0; i < 2; i++) kernel->bounds(&family, i, in[0], in[1], out[i], BLOCK);
        kernel->indices(&family, &threshold, sums, counts, in[2], 0, out[2], BLOCK);
        fwrite(out, sizeof out[0], 3, stdout);
    }
    return 0;
}
