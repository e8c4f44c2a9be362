# cython: embedsignature=True, embedsignature.format=clinic
"""The two calls of a policy's inner loop, with labels, checks and the lock."""

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_CheckExact
from cpython.unicode cimport PyUnicode_CheckExact

from klucb._core.bandits cimport View
from klucb._core.columns cimport BLOCK, Column, advanced, read_column
from klucb._core.operands cimport BRIEF, Room, is_list, plain_number, plain_view
from klucb._policies.engines.base cimport Engine, checked

import threading

from klucb._arguments.errors import outside
from klucb._arguments.labels import label_list, plain_label, unknown_arm
from klucb._arguments.numbers import real

cnp.import_array()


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
        self._lock, self._updating, self.newcomers = Lock(), {}, {}

    def _install(self, tuple labels, Engine engine not None):
        if len(labels) != engine.size:
            raise ValueError(f"expected {engine.size} labels, got {len(labels)}")
        positions, numbered = self.positions, self.numbered
        if labels is not self.labels:
            positions = {label: position for position, label in enumerate(labels)}
            numbered = labels == tuple(range(len(labels)))
        with self._lock, cython.critical_section(self):
            self.labels, self.positions, self.numbered = labels, positions, numbered
            self.installed, self.outgrown = engine, None
            self.newcomers.clear()

    def _add_later(self, arm):
        """Add an arm, but build no engine for it until one is needed. The caller holds the lock."""
        if not self.newcomers:
            self.engine()  # which says why, if there are no arms
        if arm in self.positions or arm in self.newcomers:
            raise ValueError(f"arm must be a new label, got {arm!r}")
        with cython.critical_section(self._lock):
            self.newcomers[arm] = None
            if self.installed is not None:
                self.outgrown, self.installed = self.installed, None

    cdef Engine engine(self):
        if self.newcomers:
            with self._lock:
                if self.installed is None:
                    self.installed = self.outgrown
                    try:
                        self._set_arms((*self.labels, *self.newcomers))
                    finally:
                        if self.newcomers:  # it was interrupted
                            self.installed = None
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

    @property
    def _positions(self):
        self.engine()
        return self.positions

    def _position(self, arm, name="arm"):
        self.engine()
        return self.locate(plain_label(name, arm), name)

    cdef inline Py_ssize_t locate(self, arm, name) except -1:
        position = self.positions.get(arm)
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
        cdef double value = 0
        if not plain_number(reward, &value):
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

    cdef bint locate_all(self, arms, Py_ssize_t* positions, Py_ssize_t n) except -1:
        """Say whether these are n known labels, in a list or an array of integers."""
        cdef cnp.ndarray numbers
        cdef Py_ssize_t i
        if cnp.PyArray_CheckExact(arms) and cnp.PyArray_NDIM(arms) == 1 and len(arms) == n:
            if self.numbered and cnp.PyArray_ISSIGNED(arms):
                numbers = checked(arms, cnp.NPY_INT64, n)
                for i in range(n):
                    if <cnp.npy_uint64>self.installed.size <= (<cnp.npy_uint64*>numbers.data)[i]:
                        return False
                    positions[i] = (<cnp.npy_int64*>numbers.data)[i]
                return True
            if cnp.PyArray_ISINTEGER(arms) or cnp.PyArray_TYPE(arms) == cnp.NPY_UNICODE:
                arms = arms.tolist()
        if not (is_list(arms) and len(arms) == n):
            return False
        for i in range(n):
            arm = arms[i]
            if not (PyLong_CheckExact(arm) or PyUnicode_CheckExact(arm)):
                return False
            if (position := self.positions.get(arm)) is None:
                return False
            positions[i] = position
        return True

    def _learn_plain(self, arms, rewards, bint vetted=False):
        """Record plain labels and rewards, and return True; or if they are not all plain and valid,
        change nothing. If `vetted`, the caller has seen to any code of a user's."""
        cdef View view
        cdef Room room
        cdef cnp.npy_intp i, n
        if not vetted and (type(self) is not self._kind or "update" in self.__dict__):
            return False
        if (rewards := plain_view(rewards, &view, &room)) is None or view.axes != 1:
            return False
        n = view.shape[0]
        cdef cnp.ndarray values = cnp.PyArray_EMPTY(1, &n, cnp.NPY_DOUBLE, False)
        cdef cnp.ndarray positions = cnp.PyArray_EMPTY(1, &n, cnp.NPY_INTP, False)
        cdef double* paid = <double*>values.data
        cdef Py_ssize_t* places = <Py_ssize_t*>positions.data
        cdef Column column = Column(view.data, view.strides[0], view.number)
        for i in range(0, n, BLOCK):
            read_column(advanced(column, i), <int>min(n - i, BLOCK), paid + i)
        if n <= BRIEF:
            with cython.critical_section(self._lock):
                if self.unattended() and not self.installed.may_fail:
                    return self.learn_valid(arms, paid, n, places)
        with self._lock:
            if self.engine().may_fail and not vetted:
                return False
            return self.learn_valid(arms, paid, n, places)

    cdef bint learn_valid(
        self, arms, const double* rewards, Py_ssize_t n, Py_ssize_t* positions
    ) except -1:
        cdef Engine engine = self.installed
        if not self.locate_all(arms, positions, n):
            return False
        for i in range(n):
            if not engine.low <= rewards[i] <= engine.high:
                return False
        if n <= BRIEF:
            engine.learn_all(<cnp.npy_intp*>positions, rewards, n)
        else:
            with nogil:
                engine.learn_all(<cnp.npy_intp*>positions, rewards, n)
        return True
