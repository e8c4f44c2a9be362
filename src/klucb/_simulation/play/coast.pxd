from klucb._policies.engines.base cimport Engine


cdef enum:
    MOST_COASTING = 16  # arms
    SHORTEST_JUMP = 64  # fewer rounds are as soon played one by one
    NEWTON_STEPS = 12


# Pulls are counted from the engine's totals, which stay as they are until the coast ends.
cdef struct Coast:
    double pulls[MOST_COASTING]
    double limits[MOST_COASTING]  # the pulls after which an arm pays something else
    double rewards[MOST_COASTING]
    double rounds  # the sum of `pulls`
    double span  # the most rounds that the next jump will try


cdef Py_ssize_t coast_on(Engine engine, Coast* coast, double most) except -2 nogil
