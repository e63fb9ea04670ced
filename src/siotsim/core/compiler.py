"""How kernels are compiled, cached and called.

A kernel is a plain function of numbers, arrays and named tuples of them. Called from Python it
runs as Python, which suits tests and debugging. `bind` and `compiled` run it as machine code.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload, register_jitable

from siotsim.core.arrays import Array
from siotsim.core.code_digest import Frozen
from siotsim.core.native import KNOWN_TYPES, Shared, shared_at, type_of

Function = TypeVar("Function", bound=Callable[..., Any])

# Without reference counts, a stage of a request runs and compiles several times faster.
_LEAN: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Let compiled code call `function`, which may not allocate or return an array."""
    return register(function, forceinline=True, **_LEAN)


def slice_kernel(function: Function) -> Function:
    """Like `kernel`, for a function that returns a slice of an array, which a kernel cannot."""
    return register(function, inline="always", _nrt=True)


def batch_kernel(function: Function) -> Function:
    """Like `kernel`, for work that allocates arrays or lists."""
    return register(function, error_model="numpy", _nrt=True, forceinline=True)


def register(function: Function, **options: Any) -> Function:
    """Let compiled code call `function`, which is compiled with these options of numba's."""
    vars(function)["kernel_options"] = options  # for the cache's key
    register_jitable(**options | {"no_cfunc_wrapper": True})(function)
    return function


def compiled(function: Function) -> Function:
    """`function` as machine code, for a call that does much work."""
    return cast(Function, lambda *given: _dispatcher(function, type_of(given))(*given))


def bind(function: Callable[..., Any], *state: Any, takes: tuple[type, ...] = ()) -> Any:
    """`functools.partial(function, *state)` as machine code, for a call that does little work.

    Numba unpacks every array on every call, which costs more than a request's arithmetic, so
    the state is unpacked once, here. Its arrays stay shared with Python. `takes` gives the
    types of the remaining arguments.
    """
    block = _State(state=state)
    if numba.config.DISABLE_JIT:
        bound = functools.partial(_in_python, function, block)
    else:
        call, entry = _entry_point(function, block.kind, takes)
        bound = functools.partial(call, float(block.address))  # Python unpacks it faster so
        vars(bound)["entry"] = entry
    vars(bound)["block"] = block
    return bound


class FromPython:
    """A `Shared` whose methods run as machine code when Python calls them."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared

    def __getattr__(self, name: str) -> Any:
        if inspect.isfunction(method := getattr(type(self._shared), name, None)):
            takes = [
                kind for key, kind in inspect.get_annotations(method).items() if key != "return"
            ]
            found = bind(_method_caller(method), self._shared, takes=tuple(takes))
        elif isinstance(found := getattr(self._shared, name), Shared):
            found = FromPython(found)
        else:
            return found
        vars(self)[name] = found
        return found


class _State(Shared):
    state: tuple[Any, ...]


@functools.cache
def _method_caller(method: Function) -> Function:
    # Not by `register`, whose mark on a method would look like an edit, and turn the cache off.
    register_jitable(forceinline=True, error_model="numpy", _nrt=True, no_cfunc_wrapper=True)(
        method
    )
    return method


def _in_python(function: Callable[..., Any], block: _State, *arguments: Any) -> Any:
    with np.errstate(all="ignore"):  # as in machine code, where keys overflow by design
        return function(*block.state, *arguments)


@functools.cache
def _dispatcher(function: Callable[..., Any], argument_types: Any) -> Any:
    def call(*arguments: Any) -> Any:
        return function(*arguments)

    if numba.config.DISABLE_JIT:
        return call
    return _cached(call, function.__name__, Frozen(function, argument_types), error_model="numpy")


@functools.cache
def _entry_point(function: Callable[..., Any], kind: Any, takes: tuple[type, ...]) -> Any:
    """What Python calls, and the address at which machine code can call the same."""
    layout = kind.name
    KNOWN_TYPES[layout] = kind

    def call_0(address: float) -> Any:
        return function(*shared_at(int(address), layout).state)

    def call_1(address: float, a: Any) -> Any:
        return function(*shared_at(int(address), layout).state, a)

    def call_2(address: float, a: Any, b: Any) -> Any:
        return function(*shared_at(int(address), layout).state, a, b)

    def call_3(address: float, a: Any, b: Any, c: Any) -> Any:
        return function(*shared_at(int(address), layout).state, a, b, c)

    def call_4(address: float, a: Any, b: Any, c: Any, d: Any) -> Any:
        return function(*shared_at(int(address), layout).state, a, b, c, d)

    wrapper = (call_0, call_1, call_2, call_3, call_4)[len(takes)]
    dispatcher = _cached(wrapper, function.__name__, Frozen(function, kind, takes), **_LEAN)
    signature = (types.float64, *(numba.typeof(each()) for each in takes))
    call, result = dispatcher.compile(signature), dispatcher.overloads[signature]
    return call, result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


def _cached(wrapper: Any, name: str, frozen: Frozen, **options: Any) -> Any:
    """Compile `wrapper` under a name that changes with all that is frozen into it.

    Numba's own key has no callee, no constant, and no names of a tuple's fields.
    """
    wrapper.__qualname__ = f"{name}_{wrapper.__name__}_{frozen.digest}"
    dispatcher = numba.njit(no_cfunc_wrapper=True, **options)(wrapper)
    if frozen.is_reliable:
        with contextlib.suppress(RuntimeError):  # no folder can be written: compile each time
            dispatcher.enable_caching()
    return dispatcher


def prefetch(array: Array) -> None:
    """Start to load the head of `array`. In a large world, most of a request is spent on loads."""


@overload(prefetch, jit_options={"forceinline": True, **_LEAN})
def _prefetch(array):  # type: ignore[no-untyped-def]
    return lambda array: _hint(array)


@intrinsic  # type: ignore[untyped-decorator]
def _hint(_: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        head = context.make_array(array)(context, builder, values[0]).data
        arguments = [builder.bitcast(head, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments
        )
        return context.get_dummy_value()

    return types.none(array), generate
