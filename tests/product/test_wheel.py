import os
import subprocess
import sys
import zipfile

import pytest

from helpers import ROOT

USE = """
import importlib.util, sys, gymnasium, solitario_env, solitario_agents
assert importlib.util.find_spec("torch") is None
assert all(module.__file__.startswith(sys.prefix) for module in (solitario_env, solitario_agents))
env = gymnasium.make("Solitario-v0", render_mode="rgb_array")
env.reset(seed=0)
print(env.render().shape, solitario_env.solve(3).verdict)
"""


@pytest.mark.slow
def test_the_wheel_plays_renders_and_solves_outside_the_checkout_without_torch(tmp_path):
    def run(*command):
        keeping_bytecode = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        done = subprocess.run(
            command, cwd=tmp_path, env=keeping_bytecode, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    programs = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip = sys.executable, "-m", "pip", "--quiet"
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    built = run(*pip, "wheel", "--no-deps", ROOT)
    wheels = list(tmp_path.glob("*.whl"))
    assert wheels, built
    names = set(zipfile.ZipFile(wheels[0]).namelist())
    assert {"solitario_env/py.typed", "solitario_agents/py.typed"} <= names
    assert "solitario_env/interactive/widget.js" in names
    assert not any(name.startswith(("agents", "tests")) for name in names)
    tested = "--constraint", ROOT / "constraints.txt"
    run(*pip, "--python", programs / "python", "install", "--no-compile", *tested, wheels[0])

    assert run(programs / "python", "-c", USE).splitlines()[0] == "(560, 720, 3) winnable"
    table = run(programs / "solitario", "eval", "expert", "ppo", "ladder/master", "--games", "5")
    assert all(words in table for words in ("expert - ppo", "known to be winnable")), table
    assert "recorded" in table
    assert 'pip install ".[train]"' in run(programs / "solitario-train", "ppo")
