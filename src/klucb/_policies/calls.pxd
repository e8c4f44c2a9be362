cimport cython

from klucb._policies.engines.base cimport Engine


@cython.final
cdef class Lock:
    cdef object lock
    cdef Py_ssize_t holders


cdef class PolicyCore:
    cdef Engine installed
    cdef tuple labels
    cdef dict positions
    cdef bint numbered  # each label is its position
    cdef Engine outgrown  # while arms have been added that no engine has yet, the last engine
    cdef dict newcomers  # those arms' labels, as keys
    cdef readonly Lock _lock
    cdef public object _generator_lock  # None unless the caller holds the generator too
    cdef readonly dict _updating  # see overrides.py
    cdef public bint _arms_fixed  # a choice is under way, which a user's code could upset
    cdef public bint _chooses_in_python  # `select` must then ask `_chooser` for an engine

    cdef Engine engine(self)
    cdef Py_ssize_t choose(self, Engine engine, among) except -1

    cdef inline bint unattended(self) noexcept:
        return not (self._lock.holders or self.installed is None or self.installed.calls_python)

    cdef inline Py_ssize_t locate(self, arm, name) except -1
    cdef inline int learn(self, Engine engine, arm, double reward) except -1
    cdef bint locate_all(self, arms, Py_ssize_t* positions, Py_ssize_t n) except -1
    cdef bint learn_valid(
        self, arms, const double* rewards, Py_ssize_t n, Py_ssize_t* positions
    ) except -1
