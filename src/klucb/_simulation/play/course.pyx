"""What the runs of a problem meet, laid out once for them all."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer

from klucb._core.draws cimport bitgen_t
from klucb._policies.engines.base cimport checked

cnp.import_array()


@cython.final
cdef class Course:
    """`ends` has each phase's last round. `means` has a row for each phase, or else for each run.

    `sources` is one that can be aimed at any row, or a list that makes each phase's from a key.
    """

    def __init__(self, ends, means, Py_ssize_t plays, sources):
        means = np.atleast_2d(means)
        border = np.sort(means)[:, -plays, np.newaxis]
        self.phases, self.size, self.by_run = len(ends), means.shape[1], len(means) > len(ends)
        self.arrays = (
            checked(ends, cnp.NPY_INT64, -1), checked(means, cnp.NPY_DOUBLE, -1),
            checked(border - means, cnp.NPY_DOUBLE, -1), np.empty(self.phases, np.uint64),
        )
        self.ends = <int64_t*>cnp.PyArray_DATA(self.arrays[0])
        self.means = <double*>cnp.PyArray_DATA(self.arrays[1])
        self.gaps = <double*>cnp.PyArray_DATA(self.arrays[2])
        self.keys = <uint64_t*>cnp.PyArray_DATA(self.arrays[3])
        self.source, self.makers = (None, sources) if isinstance(sources, list) else (sources, None)

    def draw(self, Py_ssize_t run, bit_generator):
        """Settle the rewards of the run with this place among the rows."""
        cdef bitgen_t* rng = <bitgen_t*>PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")
        self.row = run if self.by_run else 0
        if not 0 <= self.row < len(self.arrays[1]):
            raise IndexError(run)
        for phase in range(self.phases):
            self.keys[phase] = rng.next_raw(rng.state)
