"""PyTorch and JAX, through one set of tests. They are extras that only `.ci/run` installs."""

import doctest
import importlib
import inspect
import shutil
import subprocess
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp

import klucb
from tests import oracles, regions
from tests.processes import ROOT, python

pytestmark = pytest.mark.slow
NAMES = ["kl", "upper_bound", "lower_bound"]
FIRST, SECOND = np.array([[0.1], [0.6]]), np.array([0.02, 0.3, 0.7])


def with_torch():
    torch = pytest.importorskip("torch")

    def grad(function):
        def gradients(*arguments):
            arguments = [x.clone().requires_grad_() for x in arguments]
            return torch.autograd.grad(function(*arguments), arguments)

        return gradients

    yield SimpleNamespace(
        name="torch",
        module=torch,
        array=torch.tensor,
        grad=grad,
        pure_grad=partial(torch.func.grad, argnums=(0, 1)),
        compile=partial(torch.compile, fullgraph=True),
        vmap=torch.vmap,
        jacfwd=torch.func.jacfwd,
        sigmoid=torch.sigmoid,
    )
    torch.compiler.reset()


def with_jax():
    jax = pytest.importorskip("jax")
    grad = partial(jax.grad, argnums=(0, 1))
    jax.config.update("jax_enable_x64", True)
    yield SimpleNamespace(
        name="jax",
        array=jax.numpy.array,
        grad=grad,
        pure_grad=grad,
        compile=jax.jit,
        vmap=jax.vmap,
        jacfwd=jax.jacfwd,
        sigmoid=jax.nn.sigmoid,
    )
    jax.config.update("jax_enable_x64", False)


@pytest.fixture(params=[with_torch, with_jax], ids=["torch", "jax"])
def lib(request):
    for library in request.param():
        library.ours = importlib.import_module(f"klucb.adapters.{library.name}")
        yield library


def expected_slopes(name, family):
    def one(a, b):
        if name == "kl":
            return oracles.kl_slopes(a, b, family)
        return oracles.bound_slopes(a, b, name == "upper_bound", family)

    return np.array([[one(a, b) for b in SECOND] for a in FIRST[:, 0]], float).transpose(2, 0, 1)


@pytest.mark.parametrize("family", regions.FAMILIES, ids=repr)
@pytest.mark.parametrize("name", NAMES)
def test_values_and_broadcast_gradients(lib, name, family):
    function = partial(getattr(lib.ours, name), family=family)
    arguments = lib.array(FIRST), lib.array(SECOND)
    assert_array_equal(function(*arguments), getattr(klucb, name)(FIRST, SECOND, family=family))
    first, second = lib.grad(lambda a, b: function(a, b).sum())(*arguments)
    expected = expected_slopes(name, family)
    assert_allclose(first, expected[0].sum(axis=1, keepdims=True), rtol=1e-10)
    assert_allclose(second, expected[1].sum(axis=0), rtol=1e-10)


def test_compiled_and_mapped(lib):
    family, arguments = klucb.Gamma(shape=2.7), (lib.array(FIRST), lib.array(SECOND))
    function, expected = (
        partial(lib.ours.upper_bound, family=family),
        expected_slopes("upper_bound", family),
    )
    compiled = lib.compile(lambda a, b: function(a, b).sum())
    assert_allclose(compiled(*arguments), klucb.upper_bound(FIRST, SECOND, family=family).sum())
    assert_allclose(lib.grad(compiled)(*arguments)[1], expected[1].sum(axis=0), rtol=1e-10)
    mapped = lib.vmap(lib.vmap(lib.pure_grad(function), (None, 0)), (0, None))
    assert_allclose(mapped(arguments[0][:, 0], arguments[1]), expected, rtol=1e-10)


@pytest.mark.parametrize("name", ["index", "select"])
def test_bandits(lib, name, rng):
    counts = rng.integers(0, 50, (4, 3, 5)) * 1.0
    sums, t = np.floor(counts * rng.random(counts.shape)), rng.integers(300, 900, (4, 3))
    function, plain = (
        partial(getattr(lib.ours, name), alpha=1.0),
        partial(getattr(klucb, name), alpha=1),
    )
    for wrap in (lambda f: f, lib.vmap, lambda f: lib.compile(lambda *x: f(*x))):
        assert_array_equal(
            wrap(function)(*map(lib.array, (sums, counts, t))), plain(sums, counts, t)
        )
    shared = lib.vmap(function, (0, None))(lib.array(sums[0] * 0), lib.array(counts[0, 0]))
    assert_array_equal(shared, plain(sums[0] * 0, counts[0, 0]))
    with pytest.raises(ValueError, match="one value per bandit"):
        function(lib.array(sums), lib.array(counts), lib.array(np.ones(5)))


@pytest.mark.parametrize("name", NAMES)
def test_single_precision(lib, name):
    first, second = np.float32([1e-30, 0.25, 0.3, 0.9]), np.float32([1e-9, 1e-9, 0.7, 0.01])
    function, arguments = getattr(lib.ours, name), (lib.array(first), lib.array(second))
    result = function(*arguments)
    assert (type(result), result.dtype) == (type(arguments[0]), arguments[0].dtype)
    assert_array_max_ulp(np.asarray(result), np.float32(getattr(klucb, name)(first, second)), 4)
    gradients = lib.grad(lambda *x: function(*x).sum())
    doubles = gradients(lib.array(np.float64(first)), lib.array(np.float64(second)))
    assert_array_equal(gradients(*arguments), np.float32(doubles))


@pytest.mark.parametrize("compiled", [False, True])
def test_float32_may_round_a_bounded_family_past_its_ends(lib, compiled):
    family = klucb.Bounded(low=0.7, high=1.1)  # float32 has neither, and rounds both outward
    index, kl = (partial(function, family=family) for function in (lib.ours.index, lib.ours.kl))
    if compiled and lib.name == "jax":
        index, kl = lib.compile(index), lib.compile(kl)
    ends = np.float32(family.range)
    sums, counts = np.cumsum(np.tile(ends, (1000, 1)), 0), np.arange(1, 1001, dtype="f4")[:, None]
    expected = klucb.index(np.multiply(family.range, counts), counts, 5000, family=family)
    assert_allclose(index(lib.array(sums), lib.array(counts), 5000), expected, 1e-4)
    found = kl(lib.array(ends), lib.array(np.float32([0.9, 1.1])))
    assert_allclose(found, [np.log(2), 0], 1e-6)
    with pytest.raises(ValueError, match="mean must be in"):
        lib.ours.upper_bound(lib.array(np.float32(1.10001)), 0.1, family=family)


def narrow(lib, values, kind):
    array = lib.array(np.array(values, float))
    return array.to(getattr(lib.module, kind)) if lib.name == "torch" else array.astype(kind)


# Each count, times the family's largest reward, is rounded up by its type.
@pytest.mark.parametrize(
    ("kind", "count"), [("bfloat16", 259), ("float16", 2051), ("float32", 2**24 + 3)]
)
@pytest.mark.parametrize(
    "family", [klucb.Bernoulli(), klucb.Binomial(trials=4), klucb.Bounded(low=-2, high=2)], ids=repr
)
def test_rounded_totals(lib, family, kind, count):
    high = family.range[1]
    sums, counts = narrow(lib, [0, high * count], kind), lib.array([count, count])
    assert float(sums[1]) > high * count
    for wrap in (lambda f: f, lambda f: lambda *x: lib.vmap(f)(*(y[None] for y in x))[0]):
        assert float(wrap(partial(lib.ours.index, family=family))(sums, counts)[1]) == high
        assert int(wrap(partial(lib.ours.select, family=family))(sums, counts)) == 1
    fewer = narrow(lib, [count - 2], kind)  # rounded down
    assert (
        float(lib.ours.index(lib.array([int(high) * (count - 2)]), fewer, family=family)[0]) == high
    )
    with pytest.raises(ValueError, match="sums must be a total"):
        lib.ours.index(narrow(lib, [1.05 * high * count], kind), counts[:1], family=family)


@pytest.mark.parametrize(("kind", "count"), [("bfloat16", 200), ("float32", 10_000)])
def test_totals_that_their_type_holds_get_no_allowance(lib, kind, count):
    with pytest.raises(ValueError, match="sums must be a total"):
        lib.ours.index(narrow(lib, [count + 1], kind), count)


def test_either_mean_may_be_a_rounded_end(lib):
    kl = partial(lib.ours.kl, family=klucb.Binomial(trials=259))
    end = narrow(lib, [259], "bfloat16")
    assert float(kl(lib.array(np.float64([259])), end)[0]) == float(kl(end, 259.0)[0]) == 0


@pytest.mark.parametrize(
    "q", [1 - 1e-9, [1 - 1e-9], ((1 - 1e-9,),), np.array([0, 1 - 1e-9])[:0:-1]], ids=repr
)
def test_what_is_not_a_tensor_is_not_rounded(lib, q):
    half, expected = lib.array(np.float64(0.5)), float(oracles.kl(0.5, 1 - 1e-9, klucb.Bernoulli()))
    assert_allclose(lib.ours.kl(half, q), expected, 1e-14)
    if not isinstance(q, np.ndarray):
        assert_allclose(lib.compile(lambda p: lib.ours.kl(p, q))(half), expected, 1e-14)


def test_lists_of_totals_are_not_rounded(lib):
    assert int(lib.ours.select([0.5, 0.5 + 1e-9], lib.array([1, 1]))) == 1


def test_a_list_of_tensors_keeps_their_gradients(lib):
    total = lambda a, b: lib.ours.upper_bound([a, 0.6], b).sum()  # noqa: E731
    found = lib.grad(total)(lib.array(FIRST[0, 0]), lib.array(SECOND[0]))[0]
    assert_allclose(found, expected_slopes("upper_bound", klucb.Bernoulli())[0, 0, 0], 1e-10)


@pytest.mark.parametrize("q", [1 - 1e-9, [0.5, 1e-60], np.array([1 - 1e-9])], ids=repr)
def test_jax_refuses_a_q_that_float32_would_make_an_end(q):
    pytest.importorskip("jax")
    with pytest.raises(ValueError, match="q is too near.*jax_enable_x64"):
        klucb.adapters.jax.kl(0.5, q)
    assert klucb.adapters.jax.kl(0.5, [0, 1.0]).tolist() == [np.inf] * 2


def test_an_unused_infinite_slope_is_no_nan(lib):
    ends = lib.array(np.array([0.0, 0.5, 0.3])), lib.array(np.array([0.1, 0.0, 0.1]))
    first, second = lib.grad(lambda a, b: lib.ours.upper_bound(a, b)[1:].sum())(*ends)
    assert (first[:2].tolist(), second[:2].tolist()) == ([0, 1], [0, np.inf])


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_a_saturated_loss_has_a_finite_gradient(lib, kind):
    def loss(w, level):
        return lib.ours.upper_bound(1 - lib.sigmoid(w), level)

    assert lib.grad(loss)(lib.array(kind(40)), lib.array(kind(0.05)))[0] == 0
    slope = lib.grad(lib.ours.upper_bound)(lib.array(kind(0)), lib.array(kind(0.25)))[0]
    nearest = float(np.finfo(kind).smallest_subnormal)
    expected = oracles.bound_slopes(nearest, 0.25, True, klucb.Bernoulli())[0]
    assert_allclose(float(slope), float(expected), rtol=max(np.finfo(kind).eps, 1e-10))


def test_each_family_is_compiled_for_itself(lib):
    bound = lambda y, f: lib.ours.upper_bound(y, 0.1, family=f)  # noqa: E731
    compiled = lib.compile(bound, **({"static_argnums": 1} if lib.name == "jax" else {}))
    for shape in range(1, 5):
        expected = klucb.upper_bound(SECOND, 0.1, family=klucb.Gamma(shape=shape))
        assert_array_equal(compiled(lib.array(SECOND), klucb.Gamma(shape=shape)), expected)


def test_python_numbers_may_change_between_compiled_calls(lib):
    sums, counts = SECOND * 10, np.full(3, 10.0)
    bound = lib.compile(lambda y, level: lib.ours.upper_bound(y, level))
    index = lib.compile(lambda s, n, t: lib.ours.index(s, n, t))
    for i in range(1, 12):
        assert_array_equal(bound(lib.array(SECOND), i / 70), klucb.upper_bound(SECOND, i / 70))
        found = index(lib.array(sums), lib.array(counts), 2**24 + i)
        assert_array_equal(found, klucb.index(sums, counts, 2**24 + i))


def test_backward_through_a_compiled_map(lib):
    mapped = lib.compile(lib.vmap(lambda a, b: lib.ours.upper_bound(a, b).sum(), (0, None)))
    found = lib.grad(lambda a, b: mapped(a, b).sum())(lib.array(FIRST), lib.array(SECOND))
    assert_allclose(found[1], expected_slopes("upper_bound", klucb.Bernoulli())[1].sum(0), 1e-10)


def test_bad_values(lib):
    means = lib.array(np.array([0.5, 1.5]))
    with pytest.raises(ValueError, match="mean must be in.*1.5"):
        lib.ours.upper_bound(means, 0.1)
    bound = lib.compile(lambda x: lib.ours.upper_bound(x, 0.1))
    if lib.name == "torch":
        with pytest.raises(ValueError, match="mean must be in.*1.5"):
            bound(means)
    else:
        assert_array_equal(bound(means), [klucb.upper_bound([0.5], 0.1)[0], np.nan])
    with pytest.raises((ValueError, RuntimeError), match=r"sums=3(\.0)?(,| with) counts=2"):
        np.asarray(lib.compile(lambda x: lib.ours.select(x, 2))(lib.array([[0, 1], [0, 3]])))


def test_jax_refuses_bad_totals_inside_a_scan():
    jax = pytest.importorskip("jax")

    def overpay(sums, _):
        return sums.at[klucb.adapters.jax.select(sums, 5)].add(2), None

    play = jax.jit(jax.vmap(lambda sums: jax.lax.scan(overpay, sums, None, length=9)[0]))
    with pytest.raises((ValueError, RuntimeError), match="sums=6, counts=5 and t=11"):
        np.asarray(play(np.zeros((3, 2), np.float32)))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("kind", ["second", "forward"])
def test_other_derivatives_are_refused(lib, kind, compiled):
    first = lib.pure_grad(lib.ours.upper_bound)
    second = lib.pure_grad(lambda a, b: first(a, b)[0])
    derivative = second if kind == "second" else lib.jacfwd(lib.ours.upper_bound)
    with pytest.raises((RuntimeError, ValueError, TypeError), match="first deriv|JVP|jvp"):
        (lib.compile(derivative) if compiled else derivative)(lib.array(0.2), lib.array(0.1))


@pytest.mark.parametrize("call", [klucb.upper_bound, klucb.select, klucb.kl])
def test_the_plain_functions_name_the_adapter(lib, call):
    arguments = lib.array(SECOND), lib.array(SECOND)
    assert type(klucb.kl(*arguments)) is np.ndarray
    with pytest.raises(TypeError, match=f"klucb.adapters.{lib.name}"):
        lib.grad(call)(*arguments)


def test_the_docstrings(lib):
    for name in lib.ours.__all__:
        text = inspect.getdoc(getattr(lib.ours, name))
        test = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
        assert doctest.DocTestRunner().run(test)[:2] == (0, len(test.examples))
        assert test.examples


def test_the_examples(lib):
    if lib.name == "torch":
        before, after, error = map(float, python("examples/pac_bayes.py").stdout.split()[-5::2])
        assert error < after < 0.5 * before
    else:
        _, ours, _, simulated = python("examples/jax_bandits.py").stdout.split()[-4:]
        assert float(ours) == pytest.approx(float(simulated), rel=0.05)


def test_torch_records_no_result_as_a_constant():
    torch = pytest.importorskip("torch")
    from torch.fx.experimental.proxy_tensor import make_fx

    class Bound(torch.nn.Module):
        def forward(self, mean):
            return klucb.adapters.torch.upper_bound(mean, 0.3)

    example, means = torch.tensor(SECOND[:2]), torch.tensor(FIRST[:, 0], requires_grad=True)
    exported = torch.export.export(Bound(), (example,)).module()
    for program in (exported, make_fx(Bound())(example)):
        assert_array_equal(program(means).detach(), klucb.upper_bound(FIRST[:, 0], 0.3))
    exported(means).sum().backward()
    assert_allclose(means.grad, expected_slopes("upper_bound", klucb.Bernoulli())[0, :, 1], 1e-10)


class Without:
    """A module as it would be without one name, at any depth. PyTorch itself still needs it."""

    def __init__(self, module, missing):
        self.module, self.missing = module, missing

    def __getattr__(self, name):
        if name == self.missing:
            raise AttributeError(name)
        found = getattr(self.module, name)
        return Without(found, self.missing) if inspect.ismodule(found) else found


@pytest.mark.parametrize(
    "name",
    [
        "_are_functorch_transforms_active",
        "_len_torch_dispatch_stack",
        "_get_tracing_state",
        "_current_level",
    ],
)
def test_torch_may_drop_a_private_name(name, monkeypatch):
    torch = pytest.importorskip("torch")
    ours, means = klucb.adapters.torch, torch.tensor(FIRST[:, 0])
    monkeypatch.setattr(ours, "torch", Without(torch, name))
    bound = lambda x: ours.upper_bound(x, 0.3)  # noqa: E731
    for mean, found in zip(FIRST[:, 0], bound(means).tolist(), strict=True):
        assert oracles.bound_error(found, mean, 0.3, True, klucb.Bernoulli()) <= 4
    expected = expected_slopes("upper_bound", klucb.Bernoulli())[0, :, 1]
    assert_allclose(torch.vmap(torch.func.grad(bound))(means), expected, 1e-10)
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(RuntimeError, match="jvp"):
        bound(forward.make_dual(means, means))


def test_torch_may_flush_subnormal_numbers():
    torch = pytest.importorskip("torch")
    mean = torch.zeros((), dtype=torch.float64, requires_grad=True)
    torch.set_flush_denormal(True)
    try:
        klucb.adapters.torch.upper_bound(mean, 0.25).backward()
    finally:
        torch.set_flush_denormal(False)
    expected = oracles.bound_slopes(5e-324, 0.25, True, klucb.Bernoulli())[0]
    assert_allclose(mean.grad, float(expected), rtol=1e-10)


def test_torch_meta_tensors():
    torch = pytest.importorskip("torch")
    ours, x = klucb.adapters.torch, torch.empty(4, 3, device="meta")
    found = [(y.shape, y.dtype, y.is_meta) for y in (ours.kl(x, 0.5), ours.select(x, x, 7))]
    assert found == [((4, 3), torch.float32, True), ((4,), torch.int64, True)]


def test_jax_gives_one_value_with_gradients_or_without(rng):
    jax = pytest.importorskip("jax")
    bound, arguments = klucb.adapters.jax.upper_bound, np.float32(regions.bandit_mix(rng, 600))
    assert_array_equal(jax.vmap(jax.value_and_grad(bound))(*arguments)[0], bound(*arguments))


def test_jax_takes_a_round_too_large_for_its_integers():
    pytest.importorskip("jax")
    found = klucb.adapters.jax.index([5, 9], 10, 10**10)
    assert_allclose(found, klucb.index([5, 9], 10, 10**10), 1e-6)


JAX_PROGRAM = """
import os, sys
major = int(sys.argv[1])
if hasattr(os, "sched_setaffinity") and not major:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import jax, numpy as np, klucb
from jax.sharding import Mesh, PartitionSpec
from klucb.adapters import _xla, jax as ours
handler = _xla.handler
_xla.handler = lambda: handler(major)

bound = jax.jit(lambda x: ours.upper_bound(x @ x, 0.1))
x = np.full((8, 8) if major else (1000, 1000), 0.02, np.float32)
print("cpu_callback" in bound.lower(x).compile().as_text())
np.testing.assert_allclose(bound(x), klucb.upper_bound(x @ x, 0.1), 1e-4)

shard_map = getattr(jax, "shard_map", None)
if not shard_map:
    from jax.experimental.shard_map import shard_map
    from functools import partial
    shard_map = partial(shard_map, check_rep=False)
halves, means = PartitionSpec("i"), np.float32([0.1, 0.6])
sharded = shard_map(ours.upper_bound, mesh=Mesh(np.array(jax.devices()), "i"),
                    in_specs=(halves, PartitionSpec()), out_specs=halves)
print(*jax.jit(jax.grad(lambda x: sharded(x, 0.3).sum()))(means).tolist())
try:
    np.asarray(jax.jit(ours.select)(np.array([0, 3]), 2))
except (ValueError, RuntimeError) as error:
    assert "sums=3" in str(error)
else:
    sys.exit("select took impossible totals")
"""


@pytest.mark.parametrize("major", [0, 99], ids=["taken", "refused"])
def test_the_handler_on_one_processor_and_under_shard_map(major):
    """A callback would hang on one processor. A refused handler leaves JAX working."""
    pytest.importorskip("jax")
    flags = "--xla_force_host_platform_device_count=2"
    done = python("-c", JAX_PROGRAM, major, XLA_FLAGS=flags)
    callback, *slopes = done.stdout.split()
    assert (callback == "True") == ("refused klucb's handler" in done.stderr) == bool(major)
    expected = expected_slopes("upper_bound", klucb.Bernoulli())[0, :, 1]
    assert_allclose(list(map(float, slopes)), expected, 1e-5)


MESH_PROGRAM = """
import jax, numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from klucb.adapters import jax as ours

mesh = jax.make_mesh((2,), ("i",), axis_types=(AxisType.Explicit,))
halves = NamedSharding(mesh, PartitionSpec("i"))
means, sums = jax.device_put([np.float32([0.1, 0.6]), np.float32([[1, 2], [3, 1]])], halves)
bound = lambda x: ours.upper_bound(x, 0.3)
twice = lambda step, start: jax.lax.scan(lambda x, _: (step(x), None), start, None, length=2)[0]
with (jax.set_mesh if hasattr(jax, "set_mesh") else jax.sharding.use_mesh)(mesh):
    slope = jax.grad(lambda x: bound(x).sum())
    slopes = [slope(means), jax.jit(slope)(means), jax.jit(jax.vmap(jax.grad(bound)))(means)]
    by_both = jax.grad(lambda p, q: ours.kl(p, q).sum(), (0, 1))(np.float32([0.2, 0.3]), means)
    arms = twice(lambda arms: ours.select(sums + arms[:, None], 9), means.astype(int))
    bounds = twice(bound, means), bound(bound(means))
    indices = twice(lambda x: ours.index(x, 9, means + 20), sums)
for result in (*slopes, by_both[1], arms, *bounds, indices):
    assert result.sharding.is_equivalent_to(halves, result.ndim), result.sharding
assert arms.tolist() == [1, 0] and bounds[0].tolist() == bounds[1].tolist()
print(*np.ravel([x.tolist() for x in slopes]))
"""


def test_jax_keeps_explicit_sharding():
    if not hasattr(pytest.importorskip("jax").sharding, "AxisType"):
        pytest.skip("this JAX has no explicit sharding")
    done = python("-c", MESH_PROGRAM, XLA_FLAGS="--xla_force_host_platform_device_count=2")
    expected = expected_slopes("upper_bound", klucb.Bernoulli())[0, :, 1]
    assert_allclose(list(map(float, done.stdout.split())), np.tile(expected, 3), 1e-5)


XLA_FIELDS = {
    ("XlaBuffer", "Buffer"): "dtype data rank dims",
    ("XlaArray", "Array"): "dtype size data",
    ("XlaBuffers", "Args"): "size buffers=args",
    ("XlaBuffers", "Rets"): "size buffers=rets",
    ("XlaAttributes", "Attrs"): "size attrs",
    ("XlaMetadata", "Metadata"): "api_version.major_version api_version.minor_version traits",
    ("XlaExtension", "Metadata_Extension"): "type=extension_base.type metadata",
    ("XlaFrame", "CallFrame"): "extension_start api args rets attrs",
    ("XlaApi", "Api"): "create_error=XLA_FFI_Error_Create",
    ("XlaError", "Error_Create_Args"): "struct_size extension_start message errc",
}


def test_our_declarations_agree_with_the_installed_header():
    headers = Path(pytest.importorskip("jaxlib").__file__).parent / "include"
    if not shutil.which("c++"):
        pytest.skip("needs a C++ compiler")
    claims = ["XLA_MAJOR == XLA_FFI_API_MAJOR", "XLA_METADATA == +XLA_FFI_Extension_Metadata"]
    claims.append("XLA_INVALID_ARGUMENT == +XLA_FFI_Error_Code_INVALID_ARGUMENT")
    for kind, least in (("S", 8), ("U", 8), ("F", 16)):
        widths = enumerate(width for width in (8, 16, 32, 64) if width >= least)
        claims += [f"XLA_{kind}{least} + {i} == XLA_FFI_DataType_{kind}{w}" for i, w in widths]
    for (ours, theirs), fields in XLA_FIELDS.items():
        for field in fields.split():
            own, other = field.split("=")[0], field.split("=")[-1]
            claims.append(f"offsetof({ours}, {own}) == offsetof(XLA_FFI_{theirs}, {other})")
            claims.append(f"sizeof({ours}::{own}) == sizeof(XLA_FFI_{theirs}::{other})")
    program = '#include "xla/ffi/api/c_api.h"\n#include "xla.h"\n'
    program += "".join(f"static_assert({claim});\n" for claim in claims)
    folders = [f"-I{headers}", f"-I{ROOT / 'src/klucb/adapters'}"]
    command = ["c++", "-std=c++17", "-fsyntax-only", *folders, "-xc++", "-"]
    subprocess.run(command, input=program, text=True, check=True)
