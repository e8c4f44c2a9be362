"""Rewards that can only be had one by one: from a table, in blocks, or from a user's function.

A leap reads them until one takes the sum to its barrier, so sums round as in a plain loop.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from klucb._core.draws cimport bitgen_t
from klucb._core.streams cimport word_at
from klucb._policies.engines.base cimport checked
from klucb._policies.engines.histograms cimport Histograms
from klucb._simulation.rewards.sources cimport Source, ran_out

from klucb._usercode.seeding import set_stream

cnp.import_array()

cdef enum:
    # A block is as long as all that came before it, within these.
    SHORTEST_BLOCK = 64
    LONGEST_BLOCK = 1 << 12

# Returns -1, with a Python exception set, if the user's function raised one.
ctypedef int (*Sample)(int64_t arm, bitgen_t* rng, double* reward) except -1 nogil


cdef class SingleSource(Source):
    """Subclasses give an `add` that is asked for one pull, and no tally."""

    def __init__(self, size, key):
        Source.__init__(self, np.zeros(size), key)
        self.walked = True
        for arm in range(self.size):
            self.bottoms[arm] = -INFINITY


@cython.final
cdef class TableSource(SingleSource):
    cdef cnp.ndarray table
    cdef Py_ssize_t width

    def __init__(self, table):
        SingleSource.__init__(self, len(table), 0)
        self.table, self.width = checked(table, cnp.NPY_DOUBLE, -1), table.shape[1]

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t pulls, double total, Histograms tally
    ) except? -1e300 nogil:
        if pulled >= self.width:
            with gil:
                raise ran_out(arm, self.width)
        return total + (<double*>cnp.PyArray_DATA(self.table))[arm * self.width + pulled]


cdef struct Block:
    const double* next
    const double* end
    int64_t drawn  # in it and the earlier ones
    double scale, shift


@cython.final
cdef class BlockSource(SingleSource):
    """Each arm has a function `draw(size=, random_state=)`, and a scale and a shift for its draws.

    A block's stream depends only on the key, the arm and the block's place.
    """

    cdef list arms, held
    cdef object generator
    cdef cnp.ndarray room
    cdef Block* blocks
    cdef double low, high

    def __init__(self, list arms, double low, double high, key):
        SingleSource.__init__(self, len(arms), key)
        self.arms, self.held, self.low, self.high = arms, [None] * len(arms), low, high
        self.generator = np.random.Generator(np.random.PCG64(0))
        self.room = np.zeros(self.size * sizeof(Block) // 8)
        self.blocks = <Block*>cnp.PyArray_DATA(self.room)

    cdef int refill(self, Py_ssize_t arm) except -1 with gil:
        cdef Block* block = &self.blocks[arm]
        cdef Py_ssize_t size = min(max(block.drawn, SHORTEST_BLOCK), LONGEST_BLOCK)
        words = [word_at(self.streams[arm], block.drawn + i) for i in range(4)]
        state, increment = words[0] << 64 | words[1], words[2] << 64 | words[3]
        set_stream(self.generator.bit_generator, state, increment)
        draw, block.scale, block.shift = self.arms[arm]
        self.held[arm] = checked(draw(size=size, random_state=self.generator), cnp.NPY_DOUBLE, size)
        block.next = <double*>cnp.PyArray_DATA(self.held[arm])
        block.end, block.drawn = block.next + size, block.drawn + size
        return 0

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t pulls, double total, Histograms tally
    ) except? -1e300 nogil:
        cdef Block* block = &self.blocks[arm]
        if block.next == block.end:
            self.refill(arm)
        cdef double reward = block.next[0] * block.scale + block.shift
        block.next += 1
        return total + (self.low if reward < self.low else min(reward, self.high))


@cython.final
cdef class SamplerSource(SingleSource):
    """Rewards from `sample(arm, rng)`, or if `address` is not 0, from the `Sample` there."""

    cdef object sample, key
    cdef list generators
    cdef cnp.ndarray room
    cdef bitgen_t** rngs
    cdef Sample compiled

    def __init__(self, sample, size_t address, size, key):
        SingleSource.__init__(self, size, 0)
        self.sample, self.compiled, self.calls_python = sample, <Sample>address, not address
        self.key, self.generators, self.room = key, [None] * size, np.zeros(size, np.uintp)
        self.rngs = <bitgen_t**>cnp.PyArray_DATA(self.room)

    cdef int start(self, Py_ssize_t arm) except -1 with gil:
        self.generators[arm] = np.random.Generator(bits := np.random.PCG64([self.key, 1, arm]))
        self.rngs[arm] = <bitgen_t*>PyCapsule_GetPointer(bits.capsule, "BitGenerator")
        return 0

    cdef double add(
        self, Py_ssize_t arm, int64_t pulled, int64_t pulls, double total, Histograms tally
    ) except? -1e300 nogil:
        cdef double reward = 0
        if self.rngs[arm] == NULL:
            self.start(arm)
        if self.compiled:
            self.compiled(arm, self.rngs[arm], &reward)
        else:
            with gil:
                reward = self.sample(arm, self.generators[arm])
        return total + reward
