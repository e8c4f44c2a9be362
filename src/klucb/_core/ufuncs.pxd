from klucb._core.batch cimport Formula


cdef object solve_plain(Formula* formula, first, second, third, out, bint single)
