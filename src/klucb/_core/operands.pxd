# Plain arguments as views, with no Python run. What is not plain is left to the general path,
# which knows every error.

cimport cython
cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_Check
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS

from klucb._core.bandits cimport View
from klucb._core.columns cimport (
    BLOCK, FLOAT32, FLOAT64, UNREADABLE, Column, number_of, size_of_number,
)
from klucb._core.family cimport Family, FamilyBase, bernoulli


cdef extern from "Python.h":
    int check_signals "PyErr_CheckSignals"()  # leaves the exception set


cdef extern from "numpy/arrayscalars.h":
    r"""
    #define READ_SCALAR(value, number, kind) \
        (PyArray_IsScalar(value, kind) && (*(number) = (double)PyArrayScalar_VAL(value, kind), 1))
    #define read_scalar(value, number) \
        (READ_SCALAR(value, number, Int64) || READ_SCALAR(value, number, Float) \
         || READ_SCALAR(value, number, Int32) || READ_SCALAR(value, number, Bool) \
         || READ_SCALAR(value, number, UInt8) || READ_SCALAR(value, number, UInt64))
    """
    bint read_scalar(object value, double* number)  # of NumPy's commonest types


cdef enum:
    BRIEF = 2048  # a call on so few elements keeps the GIL
    DEEPEST = 3  # of nested lists


# Where a number or a list is laid out.
cdef struct Room:
    Py_ssize_t size, stride
    double values[BLOCK]


cdef inline View view_of(cnp.ndarray array) noexcept:
    return View(
        cnp.PyArray_BYTES(array),
        number_of(array.descr.kind, cnp.PyArray_ITEMSIZE(array))
        if cnp.PyArray_ISNOTSWAPPED(array) else UNREADABLE,
        cnp.PyArray_NDIM(array), <Py_ssize_t*>cnp.PyArray_DIMS(array),
        <Py_ssize_t*>cnp.PyArray_STRIDES(array),
    )


cdef inline bint plain_number(object value, double* number) noexcept:
    cdef int overflow = 0
    if PyLong_Check(value):
        number[0] = <double>PyLong_AsLongLongAndOverflow(value, &overflow)
    elif PyFloat_Check(value):
        number[0] = PyFloat_AS_DOUBLE(value)
    else:
        return read_scalar(value, number)
    return not overflow


cdef inline bint is_list(object value) noexcept:
    return type(value) is list or type(value) is tuple


cdef inline double* plain_list(
    object items, int axes, const Py_ssize_t* shape, double* values
) noexcept:
    """Copy nested lists of numbers, and return the end of the copy; or NULL if they are not."""
    cdef Py_ssize_t i = 0, size = shape[0]
    cdef PyObject** item
    with cython.critical_section(items):
        if size == PySequence_Fast_GET_SIZE(items):
            item = PySequence_Fast_ITEMS(items)
            while axes == 1 and i < size and plain_number(<object>item[i], values + i):
                i += 1
            while axes > 1 and values and i < size and is_list(<object>item[i]):
                values = plain_list(<object>item[i], axes - 1, shape + 1, values)
                i += 1
        else:
            i = -1
    return NULL if i != size else values + size if axes == 1 else values


cdef inline object plain_view(object value, View* view, Room* room):
    """Set the view of an array, a number or lists of numbers, and return what must be kept alive
    with it. For anything else, return None."""
    cdef cnp.ndarray copy
    cdef Py_ssize_t shape[DEEPEST]
    cdef int axes = 0
    if cnp.PyArray_CheckExact(value):
        view[0] = view_of(<cnp.ndarray>value)
        return value if view.number != UNREADABLE else None
    room.stride = sizeof(double)
    view[0] = View(<char*>room.values, FLOAT64, 0, &room.size, &room.stride)
    if not is_list(value):
        return value if plain_number(value, room.values) else None
    first = value
    while axes < DEEPEST and is_list(first):
        shape[axes] = PySequence_Fast_GET_SIZE(first)
        first = first[0] if shape[axes] else None
        axes += 1
    view.axes, room.size = 1, shape[0]
    if axes == 1 and room.size <= BLOCK:
        return value if plain_list(value, 1, shape, room.values) else None
    copy = cnp.PyArray_EMPTY(axes, <cnp.npy_intp*>shape, cnp.NPY_DOUBLE, False)
    view[0] = view_of(copy)
    return copy if plain_list(value, axes, shape, <double*>view.data) else None


cdef inline const Family* plain_family(object family) noexcept:
    if family is None:
        return bernoulli()
    if isinstance(family, FamilyBase) and (<FamilyBase>family)._code is not None:
        return &(<FamilyBase>family).family
    return NULL


cdef inline bint has_shape(const View* view, int axes, const Py_ssize_t* shape) noexcept:
    cdef int axis
    for axis in range(axes if view.axes == axes else 0):
        if view.shape[axis] != shape[axis]:
            return False
    return view.axes == axes


cdef inline bint as_column(object owner, const View* view, const View* like, Column* column):
    """Say whether one stride takes a view through an array of the other's shape."""
    column[0] = Column(view.data, 0, view.number)
    if not view.axes:
        return True
    if view.axes == 1:
        column.stride = view.strides[0]
    elif cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>owner):
        column.stride = cnp.PyArray_ITEMSIZE(<cnp.ndarray>owner)
    else:
        return False
    return has_shape(view, like.axes, like.shape)


cdef inline Py_ssize_t size_of(const View* view) noexcept:
    return cnp.PyArray_MultiplyList(<cnp.npy_intp*>view.shape, view.axes)


cdef inline void extent(const View* view, char** low, char** high) noexcept:
    cdef int axis
    cdef Py_ssize_t reach
    low[0], high[0] = view.data, view.data + size_of_number(view.number)
    for axis in range(view.axes):
        reach = (view.shape[axis] - 1) * view.strides[axis]
        low[0] += min(reach, 0)
        high[0] += max(reach, 0)


cdef inline bint overlaps(const View* first, const View* second) noexcept:
    cdef char* low[2]
    cdef char* high[2]
    extent(first, low, high)
    extent(second, low + 1, high + 1)
    return low[0] < high[1] and low[1] < high[0]


cdef inline object plain_result(
    object out, bint single, const View* like, const View* inputs, int count, bint at_once
):
    """Return a packed array of this shape for a result, or None if `out` is not plain.

    It may overlap the inputs only if they are all read `at_once`, before anything is written.
    """
    cdef View view
    cdef int i, kind = cnp.NPY_FLOAT if single else cnp.NPY_DOUBLE
    if out is None:
        return cnp.PyArray_EMPTY(like.axes, <cnp.npy_intp*>like.shape, kind, False)
    if not (cnp.PyArray_CheckExact(out) and cnp.PyArray_ISCARRAY(out)):
        return None
    view = view_of(<cnp.ndarray>out)
    if view.number != (FLOAT32 if single else FLOAT64):
        return None
    for i in range(0 if at_once else count):
        if overlaps(&view, inputs + i):
            return None
    return out if has_shape(&view, like.axes, like.shape) else None


cdef inline Column column_of(cnp.ndarray result) noexcept:
    return Column(cnp.PyArray_BYTES(result), cnp.PyArray_ITEMSIZE(result), view_of(result).number)


cdef inline int raise_pending() except? 0:
    """Raise what a function without the GIL has left set."""
    return 0
