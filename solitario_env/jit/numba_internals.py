"""Every use of Numba beyond its documented API. A new Numba can break only this file.

`tests/jit/test_numba_internals.py` names each private attribute that is used here.
"""

import gc
import inspect
import pickle
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import ir
from numba.core import caching, cgutils, codegen, compiler, imputils, serialize
from numba.core.event import Listener as Listener
from numba.core.event import install_listener as install_listener

from solitario_env.jit.cache import KernelCache
from solitario_env.support.compile_notice import compiling

_numba: Any = numba
_caching: Any = caching
_cgutils: Any = cgutils
_codegen: Any = codegen
_compiler: Any = compiler
_imputils: Any = imputils
_serialize: Any = serialize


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


def compile_kernel(function: Callable[..., Any], frees_gil: bool) -> Any:
    """A function for Python callers, whose machine code is cached."""
    compiled = _njit(function, nogil=frees_gil, pipeline_class=_Pipeline)
    compiled._cache = _StoreCache(KernelCache(function), frees_gil)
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
    """Lets Numba keep a kernel's machine code in a `KernelCache`."""

    def __init__(self, store: KernelCache, frees_gil: bool) -> None:
        self._store, self._frees_gil = store, frees_gil

    def load_overload(self, signature: Any, context: Any) -> Any:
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


def intrinsic(signature_of: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a function for compiled code out of one that emits its LLVM instructions.

    `signature_of(context, *types)` gives its Numba signature. The emitter gets LLVM's builder, and
    then the arguments. An array comes as the address of its first item. An argument whose type in
    the signature is a literal comes as that Python number.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = []
            for kind, operand in zip(signature.args, args, strict=True):
                if isinstance(kind, _numba.types.Array):
                    operand = context.make_array(kind)(context, builder, operand).data
                operands.append(getattr(kind, "literal_value", operand))
            return emit(builder, *operands)

        def typed(*kinds: Any) -> Any:
            return signature_of(*kinds), lower

        # Numba counts its arguments.
        vars(typed)["__signature__"] = inspect.signature(signature_of)
        return _numba.extending.intrinsic(prefer_literal=True)(typed)

    return decorate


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

    iterator = intrinsic(lambda _, state: Iterator(name, types.int64)(types.int64))
    return iterator(_cgutils.alloca_once_value)
