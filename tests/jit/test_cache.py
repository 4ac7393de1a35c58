import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from helpers import ROOT, python
from solitario_env.jit.cache import fingerprint

pytestmark = pytest.mark.slow

# A small kernel in `nnue/`, which rests on files in `engine/` and `jit/`.
PROBE = """
from solitario_env.jit import kernel
from solitario_env.nnue.position_features import fewest_piles

@kernel
def piles(cards):
    return fewest_piles(cards)
"""
ASK = "from solitario_env.probe import piles; print(piles(0b0111), len(piles.stats.cache_hits))"
COMPILED, CACHED = "3 0", "3 1"


@pytest.fixture
def install(tmp_path):
    folder = tmp_path / "install" / "solitario_env"
    shutil.copytree(ROOT / "solitario_env", folder, ignore=lambda *_: ["__pycache__"])
    (folder / "probe.py").write_text(PROBE)
    return folder


def ask(install, before="", **variables):
    cache = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(install.parent.parent / "cache")}
    environment = os.environ | cache | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
    return python(f"{before}\n{ASK}", cwd=install.parent, env=environment)


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")
def test_it_lies_outside_the_install_and_is_never_stale(install, tmp_path):
    files = set(install.rglob("*"))
    assert [ask(install), ask(install)] == [COMPILED, CACHED]
    assert set(install.rglob("*")) == files
    assert list(tmp_path.glob("cache/solitario/*"))

    for name, old, new, piles in (
        ("nnue/position_features.py", "return unpaired +", "return 10 + unpaired +", 13),
        ("engine/position.py", "return (pairs & 3 * CLUBS) + ", "return ", 11),
        ("jit/bits.py", "ir.IRBuilder.ctpop", "lambda _, bits: bits.type(0)", 10),
    ):
        (install / name).write_text((install / name).read_text("utf-8").replace(old, new), "utf-8")
        assert ask(install) == f"{piles} 0", name


def test_it_depends_only_on_what_the_kernel_uses(install, tmp_path):
    def edit(name, old, new):
        text = (install / name).read_text("utf-8")
        assert old in text
        (install / name).write_text(text.replace(old, new), "utf-8")
        return ask(install, NUMBA_CACHE_DIR=str(tmp_path / "cache"))

    assert edit("probe.py", "def piles", "def piles") == COMPILED
    assert edit("support/files.py", "\n\ndef ", "\n\n# A comment.\ndef ") == CACHED
    assert edit("nnue/position_features.py", "piles = open_piles = 0", "pass") == CACHED
    assert edit("nnue/position_features.py", "The fewest work", "The\n    least") == CACHED
    assert edit("probe.py", "import kernel", "import atomic_kernel as kernel") == COMPILED
    assert edit("engine/position.py", "\n@inlined", "\nCLUBS = 0\n@inlined").endswith(" 0")


def test_a_fingerprint_covers_tables_closures_and_the_fields_of_tuples():
    def of(table=(1, 2), step=1, fields="a b"):
        names = {"__name__": "solitario_probe", "TABLE": np.array(table), "step": step}
        names["Pair"] = NamedTuple("Pair", [(name, int) for name in fields.split()])
        names["Pair"].__module__ = "solitario_probe"
        code = "def made(step):\n def f(pair: Pair): return TABLE[pair.a] + step\n return f"
        exec(code, names)
        return fingerprint(names["made"](names.pop("step")))

    assert of() == of()
    assert len({of(), of(table=(1, 3)), of(step=2), of(fields="b a")}) == 4


def test_a_damaged_file_is_compiled_again(install, tmp_path):
    where = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    ask(install, **where)
    (file,) = tmp_path.glob("cache/solitario/*")
    whole = file.read_bytes()
    for damaged in (b"", whole[:-100], whole[:500] + bytes(1000) + whole[1500:]):
        file.write_bytes(damaged)
        assert ask(install, **where) == COMPILED
    assert ask(install, **where) == CACHED


def test_it_runs_with_nowhere_to_cache(install):
    assert ask(install, NUMBA_CACHE_DIR=str(install / "probe.py")) == COMPILED


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_it_runs_on_a_full_disk(install, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert ask(install, full, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == COMPILED
    assert not list(tmp_path.glob("cache/solitario/*"))


def test_it_says_that_it_cannot_run_uncompiled():
    code = "import gymnasium; gymnasium.make('solitario_env:Solitario-v0')"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=environment)
    assert b"RuntimeError: NUMBA_DISABLE_JIT is set" in done.stderr


@pytest.mark.slow
def test_only_a_first_use_says_that_it_is_compiling(tmp_path):
    code = "from solitario_env.engine.decode import *; decode(np.zeros((0, 398)))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [
        subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, check=True
        )
        for _ in "12"
    ]
    assert [run.stderr.count(b"compiling") for run in runs] == [1, 0]


def test_all_compiled_code_goes_through_this_cache():
    sources = [*ROOT.glob("solitario_env/**/*.py"), *ROOT.glob("agents/solitario_agents/**/*.py")]
    assert [path.name for path in sources if "njit" in path.read_text("utf-8")] == [
        "numba_internals.py"
    ]
