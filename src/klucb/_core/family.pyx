"""Each family as a rescaling of one of the solver's forms."""

from libc.math cimport INFINITY, NAN, fabs, floor, frexp, isfinite, ldexp


# The same numbers as in capi.pxd and klucb.h.
cdef enum:
    BERNOULLI = 0
    BOUNDED = 1
    BINOMIAL = 2
    POISSON = 3
    EXPONENTIAL = 4
    GAMMA = 5
    GAUSSIAN = 6
    NEGATIVE_BINOMIAL = 7

FAMILY_NUMBERS = {
    "Bernoulli": BERNOULLI,
    "Bounded": BOUNDED,
    "Binomial": BINOMIAL,
    "Poisson": POISSON,
    "Exponential": EXPONENTIAL,
    "Gamma": GAMMA,
    "Gaussian": GAUSSIAN,
    "NegativeBinomial": NEGATIVE_BINOMIAL,
}

# Within these, a shape times a ratio of masses can neither overflow nor underflow.
cdef double SMALLEST_SHAPE = 1e-100
cdef double LARGEST_SHAPE = 1e100
SHAPE_RANGE = (SMALLEST_SHAPE, LARGEST_SHAPE)

cdef Family UNIT = make_family(BERNOULLI, 0, 0)


cdef Family make_family(int kind, double first, double second) noexcept nogil:
    """Return the family, or one of FORM_INVALID that holds no mean."""
    cdef Family family = plain(FORM_INVALID, INFINITY)
    cdef int exponent = 0
    if kind == BERNOULLI:
        family.form, family.high = FORM_UNIT, 1
    elif kind == BOUNDED and isfinite(first) and isfinite(second) and first < second:
        frexp(max(fabs(first), fabs(second)), &exponent)
        exponent = min(max(exponent, -1000), 1000)
        family.form, family.low, family.high = FORM_INTERVAL, first, second
        family.unit, family.per_unit = ldexp(1, -exponent), ldexp(1, exponent)
        family.weight, family.stretched = second * family.unit - first * family.unit, True
    elif kind == BINOMIAL and 1 <= first <= LARGEST_SHAPE and first == floor(first):
        family.form, family.high, family.trials = FORM_INTERVAL, first, first
    elif kind == POISSON:
        family.form = FORM_INTERVAL
    elif kind == EXPONENTIAL:
        family.form = FORM_GAMMA
    elif kind == GAMMA and SMALLEST_SHAPE <= first <= LARGEST_SHAPE:
        family.form, family.shape = FORM_GAMMA, first
    elif kind == NEGATIVE_BINOMIAL and SMALLEST_SHAPE <= first <= LARGEST_SHAPE:
        family.form, family.shape = FORM_PASCAL, first
    elif kind == GAUSSIAN and 0 < first < INFINITY:
        family.form, family.low, family.sigma = FORM_GAUSSIAN, -INFINITY, first
    else:
        family.low = NAN
    return family


cdef Family rescaled(const Family* family, double low, double high) noexcept nogil:
    """The family on a scale that takes `low` to 0 and `high` to 1. It may be invalid."""
    cdef double width = high - low
    if low == 0 and high == 1:
        return family[0]
    if family.form == FORM_GAUSSIAN:
        return make_family(GAUSSIAN, family.sigma / width, 0)
    if family.trials > 1:
        return plain(FORM_INVALID, 0)
    if family.low == low and family.high == high:
        return UNIT
    return make_family(BOUNDED, (family.low - low) / width, (family.high - low) / width)


cdef const Family* bernoulli() noexcept nogil:
    return &UNIT


cdef const Family* family_of(object family) except NULL:
    if family is None:
        return &UNIT
    if not isinstance(family, FamilyBase):
        raise TypeError(f"family must be a family such as klucb.Poisson(), got {family!r}")
    if (<FamilyBase>family)._code is None:
        raise TypeError(f"family {type(family).__name__} must call its base's __init__")
    return &(<FamilyBase>family).family


cdef double mean_of(const Family* family, double total, double count) noexcept nogil:
    """Return total / count (0 for no pulls), or NaN if no rewards of the family sum so.

    This is the one test of whether totals are possible.
    """
    cdef double slack = 0
    if not (isfinite(total) and 0 <= count < INFINITY) or family.form == FORM_INVALID:
        return NAN
    if count == 0:
        return 0 if total == 0 else NAN
    if family.form == FORM_INTERVAL and family.high < INFINITY:
        # Adding up an end such as 0.1 can round past count times that end, by half an ulp a pull.
        slack = min(count + 2, 1e10) * 1.2e-16 * count * max(fabs(family.low), fabs(family.high))
    if total < family.low * count - slack or total > family.high * count + slack:
        return NAN
    return clamp(family, total / count)


cdef class FamilyBase:
    """Holds the C form of a family for the Python classes."""

    def __init__(self, int kind, double first=0, double second=0):
        if self._code is not None:
            raise TypeError("a family cannot be changed")
        self.family = make_family(kind, first, second)
        if self.family.form == FORM_INVALID:
            raise ValueError(f"use a family such as klucb.Poisson(), got {(kind, first, second)}")
        self._code = (kind, first, second)

    @property
    def range(self):
        """The least and the greatest reward, as a pair of floats. Either may be infinite."""
        return self.family.low, self.family.high

    @property
    def _trials(self):
        return self.family.trials

    @property
    def _shape(self):
        return self.family.shape

    @property
    def _positive(self):
        """Whether 0 ends the range, though no member can pay it."""
        return self.family.form == FORM_GAMMA

    def _bytes(self):
        """Return the C struct, for the scripts that call the kernels without Python."""
        return (<char*>&self.family)[:sizeof(Family)]


def check_family(family):
    """Refuse what is neither a family nor None."""
    family_of(family)
