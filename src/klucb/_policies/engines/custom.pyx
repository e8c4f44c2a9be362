"""A user's `select` and `update`, compiled or in Python, on an array of state."""

import operator

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from klucb._core.draws cimport bitgen_t
from klucb._policies.engines.base cimport Engine

cnp.import_array()

# Each returns -1, with a Python exception set, if the user's function raised one.
ctypedef int (*Select)(
    void* state, const double* sums, const double* counts, Py_ssize_t size, double t,
    bitgen_t* rng, int64_t* position,
) except -1 nogil
ctypedef int (*Update)(void* state, int64_t position, double reward) except -1 nogil


cdef object frozen(array):
    view = array.view()
    view.flags.writeable = False
    return view


@cython.final
cdef class CustomEngine(Engine):
    """`rules` is a Rules. Unless it `learns`, rewards change the totals but not the state."""

    cdef readonly object state
    cdef object rules, seen_sums, seen_counts, generator
    cdef void* data
    cdef Select select
    cdef Update update
    cdef bint learns

    def __init__(self, size, family, bit_generator, first, rules, state, learns):
        Engine.__init__(self, size, family, bit_generator, first)
        self.rules, self.state, self.positional = rules, state, True
        self.data = NULL if state is None else cnp.PyArray_DATA(state)
        self.select, self.update = <Select><size_t>rules.select_at, <Update><size_t>rules.update_at
        self.learns = self.may_fail = learns and rules.update is not None
        self.calls_python = rules.calls_python
        if not self.select:
            self.seen_sums, self.seen_counts = frozen(self.sum_array), frozen(self.count_array)
            self.generator = np.random.Generator(bit_generator)

    cdef int64_t ask(self) except? -1 with gil:
        found = self.rules.select(
            self.state, self.seen_sums, self.seen_counts, self.t, self.generator
        )
        try:
            position = operator.index(found)
        except TypeError:
            raise TypeError(f"select must return an integer position, got {found!r}") from None
        if not 0 <= position < self.size:
            self.refuse(position)
        return position

    cdef int tell(self, Py_ssize_t arm, double reward) except -1 with gil:
        found = self.rules.update(self.state, arm, reward)
        if found is not None:
            raise TypeError(f"update must change state in place and return None, got {found!r}")
        return 0

    cdef int refuse(self, position) except -1:
        raise ValueError(
            f"select must return a position from 0 to {self.size - 1}, got {position} "
            f"in round {self.t:.15g}"
        )

    cdef Py_ssize_t choose(self) except -1 nogil:
        cdef int64_t position = 0
        if not self.select:
            return self.ask()
        self.select(self.data, self.sums, self.counts, self.size, self.t, self.rng, &position)
        if not 0 <= position < self.size:
            with gil:
                self.refuse(position)
        return position

    cdef Py_ssize_t choose_among(self, const cnp.npy_intp* arms, Py_ssize_t n) except -1 nogil:
        if n < self.size:
            with gil:
                raise ValueError(
                    "among must name every arm of a CustomPolicy, whose select cannot be told "
                    f"of a few, got {n} of {self.size}"
                )
        return self.choose()

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        if self.learns and self.update:
            self.update(self.data, arm, reward)
        elif self.learns:
            self.tell(arm, reward)
        Engine.absorb(self, arm, self.sums[arm] + reward, 1)
        return 0

    def choose_one(self):
        """Return the next position."""
        return self.choose()
