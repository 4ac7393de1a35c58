"""If one of these fails, Numba has changed what `jit/numba_internals.py` relies on."""

import re
from pkgutil import resolve_name

import pytest

from helpers import ROOT
from solitario_env.jit import numba_internals

PRIVATE = [
    "numba.core.caching:NullCache.load_overload",
    "numba.core.caching:NullCache.save_overload",
    "numba.core.cgutils:alloca_once_value",
    "numba.core.codegen:CPUCodegen.magic_tuple",
    "numba.core.codegen:CPUCodeLibrary.has_dynamic_globals",
    "numba.core.codegen:JITCodeLibrary._finalize_final_module",
    "numba.core.codegen:JITCodeLibrary._optimize_final_module",
    "numba.core.codegen:JITCPUCodegen.set_env",
    "numba.core.compiler:Compiler.compile_extra",
    "numba.core.compiler:CompileResult._rebuild",
    "numba.core.compiler:CompileResult._reduce",
    "numba.core.cpu:CPUContext.make_array",
    "numba.core.cpu:CPUTargetOptions._nrt",
    "numba.core.cpu:CPUTargetOptions.no_cfunc_wrapper",
    "numba.core.cpu:CPUTargetOptions.no_cpython_wrapper",
    "numba.core.dispatcher:Dispatcher.get_call_template",
    "numba.core.imputils:iternext_impl",
    "numba.core.imputils:RefType.UNTRACKED",
    "numba.core.serialize:dumps",
    "numba.core.types:SimpleIteratorType",
    "numba.core.types:unliteral",
]


@pytest.mark.parametrize("name", PRIVATE)
def test_numba_still_has(name):
    assert resolve_name(name) is not None


def test_a_dispatcher_still_asks_its_cache_before_it_compiles(monkeypatch):
    class Store(dict):
        read, write = dict.get, dict.__setitem__

    store = Store()
    monkeypatch.setattr(numba_internals, "KernelCache", lambda _: store)
    first, second = (numba_internals.compile_kernel(lambda x: x + 1, True) for _ in "12")
    assert (first(1), second(2)) == (2, 3)
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits), len(store)) == (0, 1, 1)


def test_no_other_file_reaches_into_numba():
    sources = [*ROOT.glob("solitario_env/**/*.py"), *ROOT.glob("agents/**/*.py")]
    private = re.compile(r"numba\.core|_nrt|\._cache\b|make_array")
    assert [path.name for path in sources if private.search(path.read_text("utf-8"))] == [
        "numba_internals.py"
    ]
