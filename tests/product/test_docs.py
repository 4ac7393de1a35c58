import inspect
import json
import re
import shlex
import subprocess
import sys
from enum import Enum

import pytest
import typer

import language_stubs
import solitario_env
from helpers import ROOT, succeeds
from solitario_agents import make_ppo
from solitario_agents.training.cli import app as train_app
from solitario_env.cli.main import app
from solitario_env.nnue.weight_files import read_header

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.fixture
def chat_api(monkeypatch):
    with language_stubs.chat_server() as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:`.*` is set to None")  # Minari asks for an author.
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_code_samples_run(page, in_tmp, monkeypatch, chat_api):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(in_tmp))
    if page.stem == "puzzles":
        language_stubs.install(monkeypatch)
    names = {"__name__": "__main__"}
    for sample in blocks(page, "python"):
        # Long runs are cut short: only these spellings of their length are touched.
        sample = re.sub(r"(learn|make_puzzles)\([\d_]+", r"\1(1", sample)
        sample = re.sub(r"games=[\d_]+", "games=10", sample)
        exec(compile(sample, page.name, "exec"), names)


APPS = {"solitario": app, "solitario-train": train_app}
TEXT = "\n".join(page.read_text("utf-8") for page in PAGES)
COMMANDS = [
    words
    for page in PAGES
    for line in "".join(blocks(page, "sh")).splitlines()
    if (words := shlex.split(line, comments=True)) and words[0] in APPS
]


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_a_command_shown_is_well_formed(words):
    program, name, *arguments = words
    command = typer.main.get_command(APPS[program]).commands[name]
    assert command.make_context(name, arguments).args == []


def test_every_command_is_shown():
    groups = {program: typer.main.get_command(each) for program, each in APPS.items()}
    every = {(program, name) for program, group in groups.items() for name in group.commands}
    assert {(program, name) for program, name, *_ in COMMANDS} == every


def test_links_and_paths_lead_somewhere():
    links = [
        page.parent / to
        for page in PAGES
        for to in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    ]
    assert set(PAGES[1:]) <= set(links)
    assert [link for link in links if not link.exists()] == []
    roots = ROOT, ROOT / "solitario_env", ROOT / "agents/solitario_agents"
    paths = re.findall(r"`((?:\w+/)+\w+\.(?:py|safetensors))`", TEXT)
    assert paths
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


@pytest.mark.parametrize("name", solitario_env.__all__)
def test_every_public_name_is_documented(name):
    assert re.search(rf"`{name}[`(\[]", TEXT)
    public = getattr(solitario_env, name)
    if callable(public):
        members = vars(public).items() if inspect.isclass(public) else ()
        routines = [
            each
            for member, each in members
            if member[0] != "_" and (inspect.isroutine(each) or isinstance(each, property))
        ]
        assert [each for each in (public, *routines) if not each.__doc__] == []


def public_calls():
    """Each public function, class and method that is ours, by name."""
    named = {name: getattr(solitario_env, name) for name in solitario_env.__all__}
    named |= {"make_ppo": make_ppo, "searcher.rate": solitario_env.make_searcher(len).rate}
    for name, public in named.items():
        if not inspect.isclass(public):
            yield from [(name, public)] * callable(public)
        elif not issubclass(public, Enum | Exception):
            methods = (x for x in vars(public) if x[0] != "_" and callable(getattr(public, x)))
            yield from [(name, public), *((f"{name}.{x}", getattr(public, x)) for x in methods)]


@pytest.mark.parametrize(("name", "public"), dict(public_calls()).items(), ids=dict(public_calls()))
def test_each_argument_and_each_result_is_documented(name, public):
    signature, text = inspect.signature(public), inspect.getdoc(public)
    documented = re.findall(r"^    (\w+): ", text.partition("\nArgs:\n")[2], re.MULTILINE)
    assert set(signature.parameters) - {"self"} <= set(documented)
    has_result = not inspect.isclass(public) and signature.return_annotation not in (None, "None")
    assert not has_result or text.startswith("Return ") or "\nReturns:\n" in text
    assert "numpy." not in str(signature)  # `help` would spell out NumPy's types at length.


@pytest.mark.parametrize("program", APPS)
def test_the_release_is_named_by_the_commands_and_in_their_results(program, in_tmp):
    assert succeeds(program, "--version").split() == ["solitario-env", solitario_env.__version__]
    if program == "solitario":
        written = succeeds(program, "eval", "random", "--games", 1, "--json")
    else:
        succeeds(program, "value", "--games", 1, "--ranks", 2, "--eval-games", 1, "--out", ".")
        written = (in_tmp / "settings.json").read_text("utf-8")
        assert read_header(in_tmp / "model.safetensors")["version"] == solitario_env.__version__
    assert json.loads(written)["version"] == solitario_env.__version__


@pytest.mark.slow
def test_the_zoo_trains_a_model_that_can_be_rated(in_tmp):
    page = ROOT / "docs/libraries.md"
    (in_tmp / "solitario.yml").write_text(blocks(page, "yaml")[0])
    *_, train, rate = map(shlex.split, blocks(page, "sh")[1].splitlines())
    # The zoo cannot be one of our extras, since one of its dependencies needs an old chardet.
    zoo = "rl_zoo3", "sb3-team-hf-integration", "huggingface_hub==2.8.0", "wasabi"
    install = "-m", "pip", "install", "--no-deps", "--no-compile", "--target", "."
    subprocess.run([sys.executable, *install, "-c", ROOT / "constraints.txt", *zoo], check=True)
    subprocess.run([sys.executable, *train[1:], "--n-timesteps", "1"], check=True)
    assert "5 validation deals" in succeeds(*rate, "--games", 5)
