import ast
import os
import shutil
import sys

import pytest

import solitario_env
from helpers import ROOT, python

LAYERS = ["extras", "game", "engine", "view", "envs", "solver", "evaluation", "interactive", "cli"]
FIRST_STEP = """
import gymnasium, solitario_env
from solitario_env.engine import kernels
env = gymnasium.make("Solitario-v0")
print(env.reset(seed=0)[1]["action_mask"][0], len(kernels.reset_rows.stats.cache_hits))
"""


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_each_layer_imports_only_from_those_before_it():
    upward = set()
    for path in (ROOT / "solitario_env").glob("*/**/*.py"):
        layer = path.relative_to(ROOT).parts[1]
        for package, target, *_ in (f"{name}.".split(".") for name in imports(path)):
            assert package != "solitario_agents", path
            assert layer != "game" or package in {*sys.stdlib_module_names, "solitario_env"}, path
            if package == "solitario_env" and LAYERS.index(target) > LAYERS.index(layer):
                upward.add((path.name, target))
    assert upward == {("game.py", "view")}


@pytest.mark.parametrize("sample", ["uniform.py", "greedy.py"])
def test_sample_agents_use_only_the_public_api(sample):
    ours = {
        name for name in imports(ROOT / "agents/solitario_agents" / sample) if "solitario" in name
    }
    assert ours <= {f"solitario_env.{name}" for name in solitario_env.__all__}


def test_heavy_libraries_load_only_when_needed():
    loaded = python("""
import sys, gymnasium, solitario_env
def heavy(): print(sorted({"numba", "torch", "PIL", "pygame", "rich"} & set(sys.modules)))
heavy()
env = gymnasium.make("Solitario-v0", render_mode="ansi")
env.reset(), env.step(0), env.render()
heavy()
""")
    assert loaded.splitlines() == ["[]", "['numba']"]


def test_a_missing_extra_gives_the_install_command():
    message = python("""
import sys, solitario_env
sys.modules["stable_baselines3"] = None
try: solitario_env.make_sb3_env(2)
except ImportError as error: print(error)
""")
    assert 'pip install ".[train]"' in message


def test_the_cache_lies_outside_the_install_and_is_never_stale(tmp_path):
    install = tmp_path / "install"
    shutil.copytree(
        ROOT / "solitario_env", install / "solitario_env", ignore=lambda *_: ["__pycache__"]
    )
    files = set(install.rglob("*"))
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    how = {"cwd": install, "env": environment | {"PYTHONDONTWRITEBYTECODE": "1"}}
    assert python(FIRST_STEP, **how) == "1 0"
    assert python(FIRST_STEP, **how) == "1 1"
    assert set(install.rglob("*")) == files

    # The cached kernels are in another file than this rule, which now forbids every draw.
    rules = install / "solitario_env/engine/rules.py"
    rules.write_text(rules.read_text().replace("position.drawn < deal.spots", "position.drawn < 0"))
    assert python(FIRST_STEP, **how) == "0 0"


def test_it_runs_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    assert python(FIRST_STEP, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file")}) == "1 0"
