# How a policy treats an exponential or gamma arm that has paid only zeros.
#
# No member of those families pays 0, so such an arm is infinitely far from every positive mean, and
# would never be pulled again. But real durations are rounded. So a policy takes its divergence from
# any positive mean to be ZEROS_DIVERGENCE, as if each zero had a chance of exp(-1/2) = 0.61. An arm
# that always pays 0 then gets 2 log t pulls. One that pays 0 less often than that chance waits a
# finite time on average, since its pull n + 1 comes by round exp(n / 2).

from libc.math cimport INFINITY

from klucb._core.divergence cimport divergence
from klucb._core.family cimport FORM_GAMMA, Family, is_ratio, variance_near
from klucb._core.solver cimport bound


cdef extern from *:
    """
    #define ZEROS_DIVERGENCE 0.5
    """
    const double ZEROS_DIVERGENCE


cdef inline bint only_zeros(const Family* family, double mean) noexcept nogil:
    return family.form == FORM_GAMMA and mean == 0


cdef inline double arm_divergence(const Family* family, double mean, double q) noexcept nogil:
    """The divergence from an arm's observed mean to q."""
    if only_zeros(family, mean) and q > 0:
        return ZEROS_DIVERGENCE
    return divergence(family, mean, q)


cdef inline double divergence_slope(const Family* family, double mean, double q) noexcept nogil:
    """The most that `arm_divergence` falls for each unit that q falls towards the mean, or inf."""
    cdef double spread = variance_near(family, mean if is_ratio(family) else q, 0)
    if mean == q:
        return 0
    return (q - mean) / spread if 1e-290 < spread < 1e290 else INFINITY


cdef inline double arm_bound(const Family* family, double mean, double level) noexcept nogil:
    """The largest q whose `arm_divergence` is at most the level."""
    if only_zeros(family, mean) and level >= ZEROS_DIVERGENCE:
        return INFINITY
    return bound(family, True, mean, level)
