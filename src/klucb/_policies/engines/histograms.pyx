"""Each arm's empirical distribution, for the policies that use more than the mean."""

from libc.math cimport floor
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memmove


cdef inline Py_ssize_t place_of(const Histogram* h, double value) noexcept nogil:
    cdef Py_ssize_t low = 0, high = h.settled, middle
    while low < high:
        middle = (low + high) // 2
        if h.values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


cdef void sift(Histogram* h, Py_ssize_t root, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t child = 2 * root + 1
    while child < end:
        child += child + 1 < end and h.values[child] < h.values[child + 1]
        if h.values[root] >= h.values[child]:
            return
        swap(h, root, child)
        root, child = child, 2 * child + 1


cdef inline void swap(Histogram* h, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    h.values[i], h.values[j] = h.values[j], h.values[i]
    h.weights[i], h.weights[j] = h.weights[j], h.weights[i]


cdef inline void move(Histogram* h, Py_ssize_t start, Py_ssize_t to, Py_ssize_t n) noexcept nogil:
    memmove(h.values + to, h.values + start, n * sizeof(double))
    memmove(h.weights + to, h.weights + start, n * sizeof(double))


cdef void settle(Histogram* h) noexcept nogil:
    """Sort in the new values, so that equal histograms give equal indices."""
    cdef Py_ssize_t i, place, n = h.size - h.settled
    if not n:
        return
    # The new ones move to the end of the room. Heapsort: qsort cannot carry a second array along.
    cdef Histogram new = Histogram(h.values + h.capacity - n, h.weights + h.capacity - n, 1, 0, n)
    move(h, h.settled, h.capacity - n, n)
    for i in range(n // 2 - 1, -1, -1):
        sift(&new, i, n)
    for i in range(n - 1, 0, -1):
        swap(&new, 0, i)
        sift(&new, 0, i)
    for i in range(1, n):
        if new.values[i] == new.values[new.size - 1]:
            new.weights[new.size - 1] += new.weights[i]
        else:
            new.values[new.size], new.weights[new.size] = new.values[i], new.weights[i]
            new.size += 1
    h.size = h.settled + new.size
    for i in range(new.size - 1, -1, -1):
        place = place_of(h, new.values[i])
        move(h, place, place + i + 1, h.settled - place)
        h.values[place + i], h.weights[place + i] = new.values[i], new.weights[i]
        h.settled = place
    h.settled = h.size


cdef int enlarge(double** array, Py_ssize_t capacity) except -1 nogil:
    cdef double* larger = <double*>realloc(array[0], capacity * sizeof(double))
    if larger == NULL:
        with gil:
            raise MemoryError(f"no memory for {capacity} distinct rewards of an arm: use grid=")
    array[0] = larger
    return 0


cdef int insert(Histogram* h, double value, double weight) except -1 nogil:
    cdef Py_ssize_t place = place_of(h, value)
    if place < h.settled and h.values[place] == value:
        h.weights[place] += weight
        return 0
    if 2 * (h.size + 1) - h.settled > h.capacity:  # `settle` needs room for the new ones twice
        enlarge(&h.values, 2 * h.capacity + 4)
        enlarge(&h.weights, 2 * h.capacity + 4)
        h.capacity = 2 * h.capacity + 4
    h.values[h.size], h.weights[h.size] = value, weight
    h.size += 1
    if h.size > 2 * h.settled:
        settle(h)
    return 0


cdef class Histograms:
    """With a grid, a reward is shared between its two neighbours so as to keep its mean."""

    def __cinit__(self, Py_ssize_t size, double low, double high, Py_ssize_t grid):
        self.arms = <Histogram*>calloc(size, sizeof(Histogram))
        if self.arms == NULL:
            raise MemoryError(f"no memory for the histograms of {size} arms")
        self.size, self.low, self.high, self.grid = size, low, high, grid

    def __dealloc__(self):
        for arm in range(self.size):
            free(self.arms[arm].values)
            free(self.arms[arm].weights)
        free(self.arms)

    cdef int add(self, Py_ssize_t arm, double reward, double times) except -1 nogil:
        cdef Histogram* h = &self.arms[arm]
        cdef double position, cell, weight, fraction, cells = self.grid - 1
        cdef int side
        if not times:
            return 0
        if not self.grid:
            return insert(h, reward, times)
        position = (0.5 * reward - 0.5 * self.low) / (0.5 * self.high - 0.5 * self.low) * cells
        cell = min(floor(position), cells - 1)
        for side in range(2):
            weight = position - cell if side else cell + 1 - position
            if weight > 0:
                fraction = (cell + side) / cells
                reward = self.low * (1 - fraction) + self.high * fraction
                insert(h, min(max(reward, self.low), self.high), weight * times)
                settle(h)
        return 0

    cdef Distribution view(self, Py_ssize_t arm) noexcept nogil:
        cdef Histogram* h = &self.arms[arm]
        settle(h)
        return Distribution(h.weights, h.values, h.size, self.high, NULL)

    cdef bint has_only_ends(self, Py_ssize_t arm) noexcept nogil:
        """Whether an arm has paid only the ends of the range, and no grid has shared them out."""
        cdef Distribution f = self.view(arm)
        cdef Py_ssize_t i
        for i in range(f.size):
            if self.grid == 2 or self.low < f.values[i] < self.high:
                return False
        return True

    def export(self):
        """Return each arm's values and weights."""
        cdef Distribution f
        arms = []
        for arm in range(self.size):
            f = self.view(arm)
            arms.append({
                "values": [f.values[i] for i in range(f.size)],
                "weights": [f.weights[i] for i in range(f.size)],
            })
        return arms

    def fill(self, Py_ssize_t arm, values, weights):
        """Add ascending values to an arm, as `export` gave them."""
        if not 0 <= arm < self.size:
            raise IndexError(arm)
        for value, weight in zip(values, weights):
            insert(&self.arms[arm], value, weight)
            settle(&self.arms[arm])
