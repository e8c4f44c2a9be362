"""The direct path for plain arguments gives what the general one does, errors included."""

import signal
import sys
import threading
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import klucb
from tests import regions


class Odd(np.ndarray):
    """Not plain, so it takes the general path."""


def general(value):
    return np.asarray(value).view(Odd) if np.ndim(value) else value


def outcome(function, *arguments, **options):
    try:
        result = function(*arguments, **options)
    except (TypeError, ValueError) as error:
        return type(error), str(error)
    return (
        type(result),
        np.shape(result),
        np.asarray(result).dtype,
        repr(np.asarray(result).tolist()),
    )


FORMS = [
    *(
        lambda a, kind=kind: a.astype(kind)
        for kind in ["d", "f", "e", "q", "i", "h", "b", "Q", "I", "H", "B", "?", ">d", ">i"]
    ),
    np.ndarray.tolist,
    lambda a: a.astype(int).tolist(),
    lambda a: tuple(a.tolist()) if a.ndim else a[()],
    lambda a: np.array(a, order="F"),
    lambda a: np.repeat(a[..., None], 2, -1)[..., 0],
    lambda a: np.flip(np.flip(a).copy()),
    lambda a: np.frombuffer(b"0" + a.tobytes(), offset=1).reshape(a.shape),
]
SHAPES = st.sampled_from(
    [(), (1,), (3,), (3,), (0,), (300,), (2, 1), (2, 3), (2, 3), (0, 3), (2, 2, 3)]
)


@st.composite
def operands(draw, values, shape):
    shape = draw(st.just(shape) | st.just(shape) | SHAPES)
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    return draw(st.sampled_from(FORMS))(np.asarray(rng.choice(values, shape), float))


@st.composite
def spoiled(draw, values, shape):
    value = draw(operands(values, shape))
    if np.size(value) and draw(st.integers(0, 5)) == 0:
        value = np.array(value, float)
        value.flat[-1] = draw(st.sampled_from([np.nan, np.inf, -1, 1e9]))
    return value


FAMILIES = st.sampled_from([None, None, None, *regions.FAMILIES, "poisson"])


@settings(max_examples=400)
@given(
    st.data(), SHAPES, st.sampled_from([klucb.kl, klucb.upper_bound, klucb.lower_bound]), FAMILIES
)
def test_pairs(data, shape, function, family):
    pair = [data.draw(spoiled([0, 0.25, 0.5, 1], shape)) for _ in range(2)]
    expected = outcome(function, *map(general, pair), family=family)
    assert outcome(function, *pair, family=family) == expected
    outs = np.zeros(shape), np.zeros(shape).view(Odd)
    direct, plain = (outcome(function, *pair, family=family, out=out)[1:] for out in outs)
    assert direct == plain


@settings(max_examples=600)
@given(st.data(), SHAPES, st.sampled_from([0, 0, 1, 0.5, True, -1, 2**70, "1"]), FAMILIES)
def test_totals(data, shape, alpha, family):
    sums, counts = (data.draw(spoiled(values, shape)) for values in ([0, 0.5, 1], [1, 1.1, 7, 99]))
    t = data.draw(st.sampled_from([None, 5, np.int64(7), 0]) | spoiled([1, 2.5, 100], shape[:-1]))
    options = {"alpha": alpha, "c": 1, "family": family}
    odd = np.asarray(sums).view(Odd), counts, t
    assert outcome(klucb.index, sums, counts, t, **options) == outcome(klucb.index, *odd, **options)
    outs = np.zeros(shape), np.zeros(shape).view(Odd)
    direct, plain = (outcome(klucb.index, sums, counts, t, out=o, **options)[1:] for o in outs)
    assert direct == plain
    options["rng"] = data.draw(st.sampled_from([None, 3, -1, 0.5]))
    found = outcome(klucb.select, sums, counts, t, **options)
    assert found == outcome(klucb.select, *odd, **options)


def test_return_types():
    assert type(klucb.select([1, 2], [3, 3])) is type(klucb.select(range(999), 999)) is np.intp
    assert klucb.select([[1, 2]], [3, 3]).dtype == np.intp
    assert type(klucb.index(1, 2)) is np.ndarray
    with pytest.raises(TypeError, match="sums must be real numbers"):
        klucb.select([1, "2"], [3, 3])
    with pytest.raises(TypeError, match="rng is not one that NumPy takes, got 'x'"):
        klucb.select([1, 2], [3, 3], rng="x")


@pytest.mark.parametrize("alpha", [0, 1, 0.5, 100])
@pytest.mark.parametrize("arms", [1, 7, 9, 300])
def test_an_index_does_not_depend_on_the_shape_of_the_call(alpha, arms, rng):
    counts = regions.decades(rng, -1, 4, (40, arms))
    sums = counts * rng.random(counts.shape)
    rows = [klucb.index(s, n, alpha=alpha, c=1).tolist() for s, n in zip(sums, counts, strict=True)]
    for form in (np.asarray, np.asfortranarray, general):
        assert klucb.index(form(sums), form(counts), alpha=alpha, c=1).tolist() == rows
    alone = [
        klucb.index([s], [n], 1e5, alpha=alpha)[0] for s, n in zip(sums[0], counts[0], strict=True)
    ]
    assert klucb.index(sums, counts, np.full(40, 1e5), alpha=alpha)[0].tolist() == alone


def test_a_short_out_may_overlap_an_input():
    for call in (
        lambda x, out: klucb.index(x, 9, out=out),
        lambda x, out: klucb.kl(x, 0.5, out=out),
    ):
        buffer = np.linspace(0, 1, 65)
        expected = call(buffer[:64].copy(), None).tolist()
        assert call(buffer[:64], buffer[1:]).tolist() == expected


def test_a_call_inside_a_ufunc_leaves_no_floating_point_flag():
    def calls(_):
        ends = [0, 1] * 20
        return klucb.select(ends, ends) + klucb.index(ends, ends).size + klucb.kl(ends, ends).size

    with np.errstate(all="raise"):
        assert np.frompyfunc(calls, 1, 1)([0]).tolist() == [80]


def endless(value, shape):
    return np.broadcast_to(value, shape)


def nowhere(shape):
    return np.lib.stride_tricks.as_strided(np.zeros(1), shape, (0,) * len(shape))


LONG_CALLS = {
    "select": lambda: klucb.select(endless(1, 10**12), 3, 9),
    "select without t": lambda: klucb.select(endless(1, 10**12), 3),
    "bound": lambda: klucb.upper_bound(endless(0.5, 10**12), 0.1, out=nowhere((10**12,))),
    "interval": lambda: klucb.binomial_interval(endless(3, 10**8), 20),
    "ball": lambda: klucb.max_expectation(np.ones(10**5), np.arange(10**5), np.ones(10**7)),
    "kinf": lambda: klucb.kinf(np.ones(10**6), np.arange(10**6), np.full(10**6, 9e5)),
    "cast": lambda: klucb.kl(endless(np.float32(0.5), 10**10), 0.1, out=nowhere((10**10,))),
}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a thread")
@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)
def test_a_call_of_hours_lets_threads_run_and_ends_at_ctrl_c(call):
    def interrupt():  # which needs the GIL
        time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)

    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    signal.signal(signal.SIGALRM, previous)
    assert klucb.upper_bound(np.zeros(5000), 0).sum() == 0


@pytest.mark.parametrize("odd", [[[1, 2], [3]], [[1, 2], 3], [[1, 2], [3, [4]]], [[], [1]]])
def test_ragged_lists_are_refused(odd):
    for function in (klucb.select, klucb.index, klucb.upper_bound):
        with pytest.raises(ValueError, match="rectangular"):
            function(odd, 10)
