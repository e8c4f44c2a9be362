# cython: embedsignature=True, embedsignature.format=clinic
"""The two calls of a policy's inner loop, with labels, checks and the lock."""

cimport cython
cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from cpython.long cimport PyLong_CheckExact
from cpython.unicode cimport PyUnicode_CheckExact

from klucb._policies.engines.base cimport Engine, checked

import threading

import numpy as np

from klucb._arguments.errors import outside
from klucb._arguments.labels import label_list, plain_label, unknown_arm
from klucb._arguments.numbers import real

cnp.import_array()

cdef object TRUE = np.True_, FALSE = np.False_


class NoArmsError(TypeError, AttributeError):
    """A subclass left out its base's __init__. To `hasattr`, it lacks what that would give."""


@cython.final
cdef class Lock:
    """A reentrant lock that counts its holders.

    Taking a lock costs as much as a solve. While no one holds this one, a call that runs no
    Python code can do without: the GIL, or else a critical section on the lock, is enough.
    """

    def __cinit__(self):
        self.lock = threading.RLock()

    def __enter__(self):
        self.lock.acquire()
        with cython.critical_section(self):
            self.holders += 1

    def __exit__(self, kind, error, traceback):
        with cython.critical_section(self):
            self.holders -= 1
        self.lock.release()


cdef class PolicyCore:
    """The base of `klucb.Policy`."""

    def __cinit__(self):
        self._lock, self._updating = Lock(), {}

    def _install(self, tuple labels, Engine engine not None):
        if len(labels) != engine.size:
            raise ValueError(f"expected {engine.size} labels, got {len(labels)}")
        positions = {label: position for position, label in enumerate(labels)}
        with self._lock, cython.critical_section(self):
            self.labels, self._positions, self.installed = labels, positions, engine

    cdef Engine engine(self):
        if self.installed is None:
            raise NoArmsError(
                f"{type(self).__name__} has no arms: its __init__ must call super().__init__(arms)"
            )
        return self.installed

    @property
    def _engine(self):
        return self.engine()

    @property
    def _labels(self):
        self.engine()
        return self.labels

    def _position(self, arm, name="arm"):
        self.engine()
        return self.locate(plain_label(name, arm), name)

    cdef inline Py_ssize_t locate(self, arm, name) except -1:
        position = self._positions.get(arm)
        if position is None:
            raise unknown_arm(name, arm, self.labels)
        return position

    cdef Py_ssize_t choose(self, Engine engine, among) except -1:
        cdef cnp.ndarray positions
        if among is None:
            return engine.choose()
        positions = checked(sorted({self.locate(a, "among") for a in among}), cnp.NPY_INTP, -1)
        return engine.choose_among(<cnp.npy_intp*>cnp.PyArray_DATA(positions), positions.size)

    def select(self, among=None):
        """Return the arm to pull next. This records nothing, but may draw random numbers.

        Parameters
        ----------
        among : iterable of str or int, optional
            The labels to choose from: by default all.

        Returns
        -------
        str or int
            The arm's label.

        See Also
        --------
        klucb.Policy.update : Record the reward of the pull.
        klucb.Experiment.assign : Choose many pulls before their rewards arrive.

        Examples
        --------
        >>> import klucb
        >>> policy = klucb.KLUCB(["red", "blue"], ties="first")
        >>> policy.select(), policy.select(among=["blue"])
        ('red', 'blue')
        """
        cdef Engine engine
        cdef bint fixed
        if among is None:
            with cython.critical_section(self._lock):
                if self.unattended() and self._generator_lock is None:
                    if not self._chooses_in_python:
                        return self.labels[self.installed.choose()]
        else:
            among = label_list("among", among)
            if not among:
                raise ValueError("among must name at least one arm, got []")
        with self._lock:
            fixed, self._arms_fixed = self._arms_fixed, True
            try:
                engine = self._chooser() if self._chooses_in_python else self.engine()
                with self._generator_lock or self._lock:
                    return self.labels[self.choose(engine, among)]
            finally:
                self._arms_fixed = fixed

    def update(self, arm, reward):
        """Record one reward of one arm.

        Parameters
        ----------
        arm : str or int
            The arm's label.
        reward : float
            What the arm paid, in the family's range.

        See Also
        --------
        klucb.Policy.update_many : Record several rewards at once.

        Examples
        --------
        >>> import klucb
        >>> policy = klucb.KLUCB(["red", "blue"], ties="first")
        >>> policy.update("red", 1)
        >>> policy.counts
        array([1., 0.])
        """
        cdef double value
        if PyFloat_Check(reward):
            value = PyFloat_AS_DOUBLE(reward)
        elif reward is True or reward is TRUE:
            value = 1
        elif reward is False or reward is FALSE:
            value = 0
        elif PyLong_CheckExact(reward) and 0 <= reward <= 1:
            value = reward
        else:
            value = real("reward", reward)
        if not (PyLong_CheckExact(arm) or PyUnicode_CheckExact(arm)):
            arm = plain_label("arm", arm)
        with cython.critical_section(self._lock):
            if self.unattended():
                self.learn(self.installed, arm, value)
                return
        with self._lock:
            self.learn(self.engine(), arm, value)

    cdef inline int learn(self, Engine engine, arm, double reward) except -1:
        cdef Py_ssize_t position = self.locate(arm, "arm")
        if not engine.low <= reward <= engine.high:
            raise outside("reward", reward, engine.low, engine.high)
        return engine.learn(position, reward)
