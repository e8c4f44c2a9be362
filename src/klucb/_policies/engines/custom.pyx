"""A user's `select` and `update`, compiled or in Python, on an array of state."""

import operator

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from klucb._core.draws cimport bitgen_t
from klucb._policies.engines.base cimport Awaited, Engine

cnp.import_array()

# Each returns -1, with a Python exception set, if the user's function raised one.
ctypedef int (*Select)(
    void* state, const double* sums, const double* counts, Py_ssize_t size, double t,
    bitgen_t* rng, const double* history, Py_ssize_t width, int64_t* position,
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
    cdef readonly cnp.ndarray history  # a row of rewards for each arm, or None
    cdef double* rewards
    cdef Py_ssize_t width
    cdef double* agreed  # in a stand-in, how many of each row are the original's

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
        if rules.history:
            self.agreed = <double*>self.allocate(size, sizeof(double))
            self.widen(16)

    cdef int widen(self, double width) except -1 with gil:
        """Pages that are never written take no memory, so a short row costs only its rewards."""
        cdef cnp.ndarray wider = np.zeros((self.size, <Py_ssize_t>width))
        cdef Py_ssize_t arm
        for arm in range(0 if self.history is None else self.size):
            memcpy(
                cnp.PyArray_GETPTR1(wider, arm), self.rewards + arm * self.width,
                <size_t>min(self.counts[arm], <double>self.width) * sizeof(double),
            )
        self.history, self.width = frozen(wider), wider.shape[1]
        self.rewards = <double*>cnp.PyArray_DATA(wider)
        return 0

    cdef int write(self, Py_ssize_t arm, double place, double reward) except -1 nogil:
        if place >= self.width:
            self.widen(2 * place)
        self.rewards[arm * self.width + <Py_ssize_t>place] = reward
        return 0

    cdef int64_t ask(self) except? -1 with gil:
        more = () if self.history is None else (self.history,)
        found = self.rules.select(
            self.state, self.seen_sums, self.seen_counts, self.t, self.generator, *more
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
        self.select(
            self.data, self.sums, self.counts, self.size, self.t, self.rng, self.rewards,
            self.width, &position,
        )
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
        if self.rewards:
            self.write(arm, self.counts[arm], reward)
        if self.learns and self.update:
            self.update(self.data, arm, reward)
        elif self.learns:
            self.tell(arm, reward)
        Engine.absorb(self, arm, self.sums[arm] + reward, 1)
        return 0

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        cdef const double* rewards = (<CustomEngine>original).rewards
        cdef Py_ssize_t arm, place, width = (<CustomEngine>original).width
        Engine.suppose(self, original, arms, t, pending)
        for arm in range(self.size if rewards else 0):
            for place in range(<Py_ssize_t>self.agreed[arm], <Py_ssize_t>self.counts[arm]):
                if place < arms[arm].count:
                    self.write(arm, place, rewards[arm * width + place])
                else:
                    self.write(arm, place, arms[arm].guess)
            self.agreed[arm] = arms[arm].count
        return 0

    def set_history(self, rows):
        """Give an engine that has its totals each arm's rewards."""
        self.widen(max(16, 2 * max(map(len, rows))))
        for arm, row in enumerate(rows):
            (<object>self.history).base[arm, : len(row)] = row

    def choose_one(self):
        """Return the next position."""
        return self.choose()
