import ast
import graphlib

import pytest

import solitario_env
from helpers import ROOT, python

LAYERS = ["support", "game", "jit", "engine", "migrations", "nnue", "search", "view", "envs"]
LAYERS += ["jax_env", "solver", "runs", "policies", "evaluation", "analysis", "interactive", "cli"]
AGENTS = ROOT / "agents" / "solitario_agents"
MODULES = {
    ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for root in (ROOT / "solitario_env", AGENTS)
    for path in root.rglob("*.py")
    if path.stem != "__init__" or path.parent.name == "jit"
}
#: A `Game` has `view/` draw it, and `States` has `search/` list its afterstates. An env has
#: `migrations` read an old pickle, and a `Run` loads and rates a policy. Each imports that inside
#: the method.
UPWARDS = {
    ("solitario_env.game.game", "solitario_env.view.text"),
    ("solitario_env.game.game", "solitario_env.view.picture"),
    ("solitario_env.engine.states", "solitario_env.search.afterstates"),
    ("solitario_env.engine.batch", "solitario_env.migrations"),
    ("solitario_env.runs.run", "solitario_env.policies.loading"),
    ("solitario_env.runs.run", "solitario_env.policies.saved_runs"),
    ("solitario_env.runs.run", "solitario_env.policies.sb3_models"),
    ("solitario_env.runs.run", "solitario_env.evaluation.evaluate"),
}


def parsed(path):
    return ast.parse(path.read_text("utf-8"))


def imports(path):
    for node in ast.walk(parsed(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def edges():
    """Each module of the project, with each other that it imports."""
    for module, path in MODULES.items():
        for name in imports(path):
            yield from (
                (module, each) for each in (name, name.rpartition(".")[0]) if each in MODULES
            )


def test_each_layer_imports_only_from_those_before_it():
    def height(module):
        package, folder, *_ = module.split(".")
        return LAYERS.index(folder) if package == "solitario_env" else len(LAYERS)

    assert {edge for edge in edges() if height(edge[0]) < height(edge[1])} == UPWARDS


def test_no_imports_form_a_cycle():
    order = graphlib.TopologicalSorter()
    for module, imported in set(edges()) - UPWARDS:
        order.add(module, imported)
    assert len(list(order.static_order())) > 100


@pytest.mark.parametrize(
    ("importer", "barred"),
    [("solitario_env.jit", "solitario_env.game"), ("solitario_agents", "solitario_env.cli")],
)
def test_what_a_folder_may_not_import(importer, barred):
    imported = [target for module, target in edges() if module.startswith(importer)]
    assert imported
    assert not [target for target in imported if target.startswith(barred)]


def test_only_the_jax_env_imports_jax():
    users = {name for name, path in MODULES.items() for each in imports(path) if each[:3] == "jax"}
    assert {name.rpartition(".")[0] for name in users} == {"solitario_env.jax_env"}


def test_each_module_and_class_says_what_it_is_for():
    nodes = [(name, node) for name, path in MODULES.items() for node in ast.walk(parsed(path))]
    described = [(name, x) for name, x in nodes if isinstance(x, ast.Module | ast.ClassDef)]
    assert [(name, vars(x).get("name")) for name, x in described if not ast.get_docstring(x)] == []


@pytest.mark.parametrize(
    "path",
    [
        *(AGENTS / name for name in ("uniform.py", "greedy.py")),
        *(AGENTS / "training/ppo" / name for name in ("policy.py", "muon.py")),
        *sorted(AGENTS.glob("ppo/[a-z]*.py")),
        *sorted(ROOT.glob("agents/examples/*.py")),
    ],
    ids=lambda path: path.stem,
)
def test_it_knows_the_game_only_by_the_public_api(path):
    """The sums of `ppo` are compiled with the tools of `jit/`, which knows nothing of the game."""
    allowed = {"solitario_env", *(f"solitario_env.{name}" for name in solitario_env.__all__)}
    if path.is_relative_to(AGENTS):
        own = (
            "solitario_agents.ppo.",
            *["solitario_env.jit."] * (path.name == "kernels.py"),
            "solitario_agents.training.ppo.muon.",
        )
        allowed |= {name for name in imports(path) if name.startswith(own)}
    else:
        allowed.add("solitario_agents.make_ppo")
    assert {name for name in imports(path) if "solitario" in name} <= allowed


@pytest.mark.slow
def test_heavy_libraries_load_only_when_needed():
    loaded = python("""
import sys, gymnasium, solitario_env
def heavy(): print(sorted({"numba", "jax", "torch", "PIL", "pygame", "rich"} & set(sys.modules)))
heavy()
env = gymnasium.make("Solitario-v0", render_mode="ansi")
env.reset(), env.step(0), env.render()
heavy()
""")
    assert loaded.splitlines() == ["[]", "['numba']"]


@pytest.mark.slow
def test_a_missing_extra_gives_the_install_command():
    messages = python("""
import sys, solitario_env as s
extras = "anywidget distributed jax matplotlib pandas pygame sb3_contrib stable_baselines3 torch"
sys.modules.update(dict.fromkeys(extras.split()))
for name in s.__all__:
    getattr(s, name)
for call in (
    lambda: s.make_sb3_env(2),
    s.make_jax_env,
    s.play,
    s.compare(["random"], 1).plot,
    s.compare(["random"], 1).to_dataframe,
    s.diagnose("random", 1).plot,
):
    try: call()
    except ImportError as error: print(str(error).partition("run: ")[2])
""")
    extras = ["train", "jax", *["notebook"] * 4]
    assert messages.splitlines() == [f'pip install ".[{extra}]"' for extra in extras]


@pytest.mark.slow
def test_the_envs_load_no_search_and_no_network():
    loaded = python("""
import sys, gymnasium, solitario_env
for name in ("Solitario-v0", "Solitario-Endgame-v0"):
    env, envs = gymnasium.make(name), gymnasium.make_vec(name, 2)
    env.reset(), env.step(0), env.unwrapped.states, envs.reset(), envs.step([0, 0])
print(*{name.split(".")[1] for name in sys.modules if name.startswith("solitario_env.")})
""")
    assert "engine" in loaded.split()
    assert not {"search", "nnue"} & set(loaded.split())
