"""The one bridge to numba, and the only user of its private names. The user has imported numba."""

import contextlib
import functools
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Layout = tuple[np.dtype[Any], tuple[int, ...]] | None  # of the state


def is_jitted(function: Any) -> bool:
    """Say whether numba made a function."""
    package = type(function).__module__.partition(".")[0]
    return package == "numba" and hasattr(function, "__wrapped__")


def is_compiled(function: Any) -> bool:
    """Say whether a numba function has machine code, in which its globals are constants."""
    return _is_cfunc(function) or bool(getattr(function, "signatures", None))


@contextlib.contextmanager
def _private_names() -> Iterator[None]:
    """Blame a missing name on numba's version."""
    try:
        yield
    except AttributeError as error:
        found = f"{sys.modules['numba'].__version__}, in which {error}"
        raise ImportError(f"klucb is known to work with numba 0.60 to 0.68, got {found}") from error


@functools.lru_cache(maxsize=64)
@_private_names()
def compiled(index: Any) -> tuple[Callable[..., Any], Any]:
    """Return a numba function that can raise, and a C loop over the arms with it inlined."""
    numba = sys.modules["numba"]
    fixed = [] if getattr(index, "_can_compile", False) else getattr(index, "signatures", [])
    if _is_cfunc(index):
        fixed, index = [index._sig.args], _raising(index)
    whole = [all(isinstance(x, numba.types.Integer) for x in xs) for xs in zip(*fixed, strict=True)]
    if any(whole):
        index = _for_whole_numbers(index, *whole)

    @numba.njit  # type: ignore[untyped-decorator]
    def fill(sums: Any, counts: Any, t: float, out: Any, size: int) -> None:
        for arm in range(size):
            out[arm] = index(sums[arm], counts[arm], t) if counts[arm] else math.inf

    def loop(sums: Any, counts: Any, t: float, out: Any, size: int) -> None:
        try:
            fill(sums, counts, t, out, size)
        except Exception:
            for arm in range(size):
                out[arm] = math.nan

    array = numba.types.CPointer(numba.float64)
    signature = numba.void(array, array, numba.float64, array, numba.intp)
    return index, numba.cfunc(signature)(loop)


@functools.lru_cache(maxsize=64)  # a worker compiles once for each object that it is sent
@_private_names()
def portable(index: Any) -> Any:
    """Return what stands for a numba function in a pickle, which cannot hold a cfunc."""
    if not _is_cfunc(index):
        return index
    options = index._compiler.targetoptions
    kept = {name: options[name] for name in ("error_model", "fastmath") if name in options}
    return sys.modules["numba"].njit(index._sig, **kept)(index.__wrapped__)


def _is_cfunc(index: Any) -> bool:
    return hasattr(index, "address")


def _for_whole_numbers(index: Any, first: bool, second: bool, third: bool) -> Any:
    """Return a jitted function that refuses the fractions which `index` would truncate."""

    def checked(total: float, count: float, t: float) -> Any:
        if (first and total % 1 != 0) or (second and count % 1 != 0) or (third and t % 1 != 0):
            raise ValueError("index is compiled for integers, got a fraction: declare float64")
        return index(total, count, t)

    return sys.modules["numba"].njit(checked)


def _raising(cfunc: Any) -> Any:
    """Return a jitted function that runs a cfunc's own compiled code, and raises its exceptions.

    A cfunc's address is that of a shell around this code, which prints them and returns 0.
    """
    numba, signature = sys.modules["numba"], cfunc._sig

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        convention, types = context.call_conv, (signature.return_type, signature.args)
        context.add_linking_libs([cfunc._library])
        code = numba.core.cgutils.get_or_insert_function(
            builder.module,
            convention.get_function_type(*types),
            cfunc.native_name.removeprefix("cfunc."),
        )
        status, value = convention.call_function(builder, code, *types, arguments)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return value

    call = numba.extending.intrinsic(lambda typing, total, count, t: (signature, emit))
    return numba.njit(lambda total, count, t: call(total, count, t))


@functools.lru_cache(maxsize=64)
@_private_names()
def compiled_select(select: Any, layout: Layout, history: bool) -> Any:
    """Return a cfunc that calls `select`."""
    numba = sys.modules["numba"]
    types, view, generator = numba.types, _viewer(layout), _generator()
    totals, doubles = types.Array(numba.float64, 1, "C", readonly=True), types.CPointer(numba.f8)
    arguments = _type_of(layout), totals, totals, numba.f8, numba.typeof(np.random.default_rng(0))
    table = types.Array(numba.float64, 2, "C", readonly=True)

    def short(state: Any, sums: Any, counts: Any, t: float, rng: Any, rewards: Any) -> Any:
        return select(state, sums, counts, t, rng)

    def long(state: Any, sums: Any, counts: Any, t: float, rng: Any, rewards: Any) -> Any:
        return select(state, sums, counts, t, rng, rewards)

    shown = (*arguments, table) if history else arguments
    call = _compiled("select", long if history else short, (*arguments, table), shown)
    if not isinstance(found := call.nopython_signatures[0].return_type, types.Integer):
        raise TypeError(f"select must return an integer position, got one that returns {found}")

    def raw(
        state: Any, sums: Any, counts: Any, size: int, t: float, rng: Any, past: Any, width: int,
        out: Any,
    ) -> None:  # fmt: skip
        seen_sums, seen_counts = numba.carray(sums, size), numba.carray(counts, size)
        rewards = numba.carray(past, (size, width))
        out[0] = call(view(state), seen_sums, seen_counts, t, generator(rng), rewards)

    words, position = types.CPointer(numba.uintp), types.CPointer(numba.int64)
    given = types.voidptr, doubles, doubles, numba.intp, numba.f8, words, doubles, numba.intp
    guarded = _guarded(raw, (*given, position))
    return numba.cfunc(guarded.signature)(
        lambda a, b, c, d, e, f, g, h, i: guarded(a, b, c, d, e, f, g, h, i)
    )


@functools.lru_cache(maxsize=64)
@_private_names()
def compiled_update(update: Any, layout: Layout) -> Any:
    """Return a cfunc that calls `update`."""
    numba, view = sys.modules["numba"], _viewer(layout)

    def typed(state: Any, position: int, reward: float) -> Any:
        return update(state, position, reward)

    call = _compiled("update", typed, (_type_of(layout), numba.int64, numba.f8))
    if (found := call.nopython_signatures[0].return_type) != numba.types.none:
        raise TypeError(f"update must change state in place and return None, got {found}")

    def raw(state: Any, position: int, reward: float) -> None:
        call(view(state), position, reward)

    guarded = _guarded(raw, (numba.types.voidptr, numba.int64, numba.f8))
    return numba.cfunc(guarded.signature)(lambda a, b, c: guarded(a, b, c))


@functools.lru_cache(maxsize=64)
@_private_names()
def compiled_sampler(sample: Any) -> Any:
    """Return a cfunc that calls `sample`, or None if that takes Python, or would raise an error."""
    numba, generator = sys.modules["numba"], _generator()
    arguments = numba.int64, numba.typeof(np.random.default_rng(0))
    try:
        call = _compiled("sample", lambda arm, rng: sample(arm, rng), arguments)
    except TypeError:
        return None
    kinds = numba.types.Integer, numba.types.Float, numba.types.Boolean
    if not isinstance(call.nopython_signatures[0].return_type, kinds):
        return None

    def raw(arm: int, rng: Any, out: Any) -> None:
        out[0] = call(arm, generator(rng))

    pointers = map(numba.types.CPointer, (numba.uintp, numba.f8))
    guarded = _guarded(raw, (numba.int64, *pointers))
    return numba.cfunc(guarded.signature)(lambda a, b, c: guarded(a, b, c))


def _compiled(name: str, function: Any, arguments: tuple[Any, ...], shown: Any = None) -> Any:
    numba = sys.modules["numba"]
    try:
        return numba.njit(arguments, forceinline=True)(function)
    except numba.core.errors.TypingError as error:
        listed = ", ".join(map(str, shown or arguments))
        raise TypeError(f"{name} must compile for ({listed}), got: {error}") from None


def _type_of(layout: Layout) -> Any:
    numba = sys.modules["numba"]
    if layout is None:
        return numba.types.none
    try:
        item = numba.from_dtype(layout[0])
        numba.core.datamodel.default_manager.lookup(item)  # it types float16, but cannot hold it
    except (NotImplementedError, numba.core.errors.NumbaNotImplementedError):
        raise TypeError(f"state must have a dtype that numba knows, got {layout[0]}") from None
    return numba.types.Array(item, len(layout[1]), "C")


def _viewer(layout: Layout) -> Any:
    """Return a jitted function that makes the state of its address."""
    numba = sys.modules["numba"]
    if layout is None:
        return numba.njit(lambda address: None)
    kind, shape = layout
    return numba.njit(lambda address: numba.carray(address, shape, kind))


@functools.cache
def _generator() -> Any:
    """Return a jitted function that makes numba's Generator of the words of a `bitgen_t`."""
    numba = sys.modules["numba"]
    kind, proxy = numba.typeof(np.random.default_rng(0)), numba.core.cgutils.create_struct_proxy
    inner = numba.typeof(np.random.PCG64(0))
    fields = "state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double"

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        bits, generator = proxy(inner)(context, builder), proxy(kind)(context, builder)
        for place, name in enumerate(fields):
            word = builder.gep(arguments[0], [context.get_constant(numba.intp, place)])
            setattr(bits, name, builder.load(word))
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return numba.extending.intrinsic(lambda typing, words: (kind(words), emit))


def _guarded(function: Any, arguments: tuple[Any, ...]) -> Any:
    """Return a jitted form that gives 0; or for an exception, sets it in Python and gives -1.

    A cfunc would print the exception, and go on.
    """
    numba = sys.modules["numba"]
    (code,) = numba.njit(numba.void(*arguments), forceinline=True)(function).overloads.values()

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        context.add_linking_libs([code.library])
        given = numba.core.cgutils.unpack_tuple(builder, values[0])
        status, _ = context.call_internal_no_propagate(builder, code.fndesc, code.signature, given)
        with builder.if_then(status.is_error, likely=False):
            python = context.get_python_api(builder)
            held = python.gil_ensure()
            context.call_conv.raise_error(builder, python, status)
            python.gil_release(held)
        return builder.sext(status.is_error, context.get_value_type(numba.intc))

    packed = numba.types.StarArgTuple.from_types(arguments)
    guarded = numba.extending.intrinsic(lambda typing, *given: (numba.intc(packed), emit))
    guarded.signature = numba.intc(*arguments)
    return guarded
