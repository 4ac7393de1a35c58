"""Every use of Numba beyond its documented API. A new Numba can break only this file.

`tests/jit/test_numba_internals.py` names each private attribute that is used here.
"""

import gc
import pickle
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Protocol

import numba
from llvmlite import ir
from numba.core import caching, cgutils, codegen, compiler, imputils, serialize
from numba.core.event import Listener as Listener
from numba.core.event import install_listener as install_listener

from solitario_env.support.compile_notice import compiling

_numba: Any = numba
_caching: Any = caching
_cgutils: Any = cgutils
_codegen: Any = codegen
_compiler: Any = compiler
_imputils: Any = imputils
_serialize: Any = serialize


class Store(Protocol):
    """Somewhere to keep one function's machine code."""

    def read(self, key: str) -> bytes | None: ...

    def write(self, key: str, code: bytes) -> None: ...


def compile_helper(function: Callable[..., Any], inline: bool) -> Any:
    """A function for compiled callers only. It gets neither wrappers nor machine code."""
    options = {"no_cpython_wrapper": True, "forceinline": inline, "pipeline_class": _HelperPipeline}
    compiled = _njit(function, **options)
    # Numba would compile it anew for each constant argument. LLVM folds those in anyway.
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(
        tuple(map(_numba.types.unliteral, kinds)), named
    )
    return compiled


def compile_kernel(function: Callable[..., Any], store: Store, frees_gil: bool) -> Any:
    """A function for Python callers, which is cached in `store`."""
    compiled = _njit(function, nogil=frees_gil, pipeline_class=_Pipeline)
    compiled._cache = _StoreCache(store, frees_gil)
    return compiled


def _njit(function: Callable[..., Any], **options: Any) -> Any:
    # Without Numba's runtime (NRT) no array is reference-counted, and none can be allocated.
    return _numba.njit(error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options)(function)


class _HelperLibrary(_codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM's code of a helper. Each kernel links that in, and only then optimises and assembles.

    Numba would do both for every helper by itself too, which is a third of all the compile time.
    """

    codegen = SimpleNamespace(set_env=lambda _name, _environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pipeline(_compiler.Compiler):  # type: ignore[misc]
    """Gives notice, and pauses the garbage collector, which would take a tenth of the time."""

    def compile_extra(self, function: Any) -> Any:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            with compiling():
                return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()


class _HelperPipeline(_Pipeline):
    """Compiles a helper into a `_HelperLibrary`."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _StoreCache(_caching.NullCache):  # type: ignore[misc]
    """Lets Numba keep a kernel's machine code in a `Store`."""

    def __init__(self, store: Store, frees_gil: bool) -> None:
        self._store, self._frees_gil = store, frees_gil

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        code = self._store.read(self._key(signature, context.codegen()))
        if code is None:
            return None
        return _compiler.CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        # A large constant array is compiled as its address, which no other process could use.
        if not result.library.has_dynamic_globals:
            self._store.write(
                self._key(signature, result.codegen), _serialize.dumps(result._reduce())
            )

    def _key(self, signature: Any, codegen: Any) -> str:
        """The argument types, the processor, and the settings that change the machine code."""
        settings = _numba.config.BOUNDSCHECK, str(_numba.config.OPT), self._frees_gil
        return f"{signature} {codegen.magic_tuple()} {settings}"


def array_data(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """Emit the address of an array's first element."""
    return context.make_array(array_type)(context, builder, array).data


def integer_iterator(name: str, advance: Callable[[Any, Any], tuple[Any, Any, Any]]) -> Any:
    """Make a function that compiled `for` loops can iterate over, with one int64 as its state.

    `advance(builder, state)` emits whether there is an item, the item, and the next state.
    """
    types, extending = _numba.types, _numba.extending

    class Iterator(types.SimpleIteratorType):  # type: ignore[misc, name-defined]
        """The Numba type of the iterator."""

    @extending.register_model(Iterator)
    class _Model(extending.models.PrimitiveModel):  # type: ignore[misc, name-defined]
        """Tells Numba that the iterator is a pointer to its state."""

        def __init__(self, manager: Any, kind: Any) -> None:
            super().__init__(manager, kind, ir.IntType(64).as_pointer())

    def next_item(_context: Any, builder: Any, _signature: Any, args: Any, result: Any) -> None:
        has_item, item, state = advance(builder, builder.load(args[0]))
        builder.store(state, args[0])
        result.set_valid(has_item)
        result.yield_(item)

    extending.lower_builtin("iternext", Iterator)(
        _imputils.iternext_impl(_imputils.RefType.UNTRACKED)(next_item)
    )

    def typed(_context: Any, _state: Any) -> Any:
        def emit(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
            return _cgutils.alloca_once_value(builder, args[0])

        return Iterator(name, types.int64)(types.int64), emit

    return extending.intrinsic(typed)
