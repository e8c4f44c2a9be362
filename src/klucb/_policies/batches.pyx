"""The planner of batches for a live policy: with labels, the lock, and a subclass's `select`."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_DelItem, PyDict_GetItem, PyDict_Next, PyDict_SetItem
from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_CheckExact
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_CheckExact

from klucb._core.operands cimport plain_number
from klucb._policies.calls cimport PolicyCore
from klucb._policies.engines.base cimport Awaited, Engine
from klucb._policies.engines.planner cimport Planner

cnp.import_array()


@cython.final
cdef class Asking(Engine):
    """Asks a policy's own `select`, while the engine that it has takes guesses for rewards."""

    cdef PolicyCore policy

    def __init__(self, PolicyCore policy not None):
        Engine.__init__(self, policy.installed.size, None, policy.installed.bit_generator, True)
        self.policy = policy

    cdef Py_ssize_t choose(self) except -1 nogil:
        with gil:
            return self.policy._position(self.policy.select(), "select()")

    cdef int learn(self, Py_ssize_t arm, double reward) except -1 nogil:
        return self.policy.installed.learn(arm, reward)

    cdef int suppose(
        self, Engine original, const Awaited* arms, double t, double pending
    ) except -1 nogil:
        cdef Py_ssize_t arm
        for arm in range(self.size):
            for _ in range(<long long>arms[arm].pending):
                self.learn(arm, arms[arm].guess)
        return 0


@cython.final
cdef class Batches:
    """Keeps its planner between calls. `pending` is a dict of pulls by label."""

    cdef PolicyCore policy
    cdef dict attributes
    cdef bint derived
    cdef Planner planner

    def __init__(self, policy):
        self.policy, self.attributes = policy, vars(policy)
        self.derived = type(policy) is not policy._kind

    cdef inline int selects_in_python(self) except -1:
        may_override = self.derived or "select" in self.attributes
        return self.policy._chooses_in_python or (may_override and self.policy._overrides("select"))

    cdef double read(self, Planner planner, pending) except -1:
        """Give a planner the pending pulls, and return how many there are."""
        cdef PyObject* label
        cdef PyObject* count
        cdef PyObject* place
        cdef Py_ssize_t arm, entry = 0
        cdef double total = 0
        for arm in range(planner.engine.size):
            planner.pending[arm] = 0
        while PyDict_Next(pending, &entry, &label, &count):
            place = PyDict_GetItem(self.policy.positions, <object>label)
            if place != NULL:
                arm = <object>place
                planner.pending[arm] = <object>count
                total += planner.pending[arm]
        return total

    def one_more(self, pending, double until):
        """Count one more pull and return its arm in a list, if that needs no lock and the policy
        has not reached the round `until`. Otherwise return []."""
        cdef PolicyCore policy = self.policy
        cdef Planner planner = self.planner
        cdef cnp.npy_intp arm = 0
        if planner is None or self.selects_in_python():
            return []
        with cython.critical_section(policy._lock):
            if not policy.unattended() or policy._generator_lock is not None:
                return []
            if planner.engine is not policy.installed or planner.engine.t >= until:
                return []
            self.read(planner, pending)
            if not planner.begin(&arm, 1, False):
                return []
            planner.go_on()
            PyDict_SetItem(pending, policy.labels[arm], <long long>planner.pending[arm] + 1)
            return [policy.labels[arm]]

    def one_less(self, pending, arm, reward):
        """Settle one pull and return True, if that needs no lock and nothing is amiss."""
        cdef PolicyCore policy = self.policy
        cdef Engine engine
        cdef PyObject* count
        cdef PyObject* place
        cdef double value = 0
        if self.derived or "update" in self.attributes or not plain_number(reward, &value):
            return False
        with cython.critical_section(policy._lock):
            if not (policy.unattended() and (PyLong_CheckExact(arm) or PyUnicode_CheckExact(arm))):
                return False
            engine = policy.installed
            count, place = PyDict_GetItem(pending, arm), PyDict_GetItem(policy.positions, arm)
            if count == NULL or place == NULL or not engine.low <= value <= engine.high:
                return False
            left = <object>count - 1
            if left < 0:
                return False
            engine.learn(<object>place, value)
            PyDict_SetItem(pending, arm, left) if left else PyDict_DelItem(pending, arm)
            return True

    def plan(self, pending, Py_ssize_t n, bint searching=False):
        """Return the positions of n more pulls. The caller holds the policy's lock.

        If `searching`, these and `one_more`'s are planned as if a search had not stopped.
        """
        policy = self.policy
        if self.planner is None or self.planner.engine is not self.policy.engine():
            self.planner = Planner(self.policy.engine(), policy._stand_in)
        self.planner.searching = searching
        if not self.selects_in_python():
            with policy._drawing():
                return policy._choosing(self.play_out, self.planner, pending, n)
        if n == 1 and not self.read(self.planner, pending):
            return np.array([policy._position(policy.select(), "select()")])
        return policy._choosing(self.ask, pending, n)

    def ask(self, pending, Py_ssize_t n):
        """Plan by the policy's own `select`."""
        with self.policy._on_a_copy(keep=False) as engine:
            asking = Asking(self.policy)
            return self.play_out(Planner(engine, lambda *_: asking, True), pending, n)

    def play_out(self, Planner planner, pending, cnp.npy_intp n):
        """Return a planner's batch."""
        cdef cnp.ndarray batch = cnp.PyArray_EMPTY(1, &n, cnp.NPY_INTP, False)
        self.read(planner, pending)
        planner.begin(<cnp.npy_intp*>cnp.PyArray_DATA(batch), n, True)
        while planner.go_on():
            if planner.planned % 64 == 0:
                PyErr_CheckSignals()
        return batch
