import inspect
import re
import shlex

import pytest
import typer

import solitario_env
from helpers import ROOT
from solitario_agents.training.cli import app as train_app
from solitario_env.cli.main import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_code_samples_run(page, in_tmp):
    names = {"__name__": "__main__"}
    for sample in blocks(page, "python"):
        # Long runs are cut short: only these two spellings of their length are touched.
        sample = re.sub(r"(?<=learn\()[\d_]+", "1", re.sub(r"(?<=games=)[\d_]+", "10", sample))
        exec(compile(sample, page.name, "exec"), names)


@pages
def test_the_commands_shown_are_well_formed(page):
    apps = {"solitario": app, "solitario-train": train_app}
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if program in apps:
            command = typer.main.get_command(apps[program]).commands[words[0]]
            command.make_context(words[0], words[1:])


@pages
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("name", solitario_env.__all__)
def test_every_public_name_is_documented(name):
    assert f"`{name}" in "".join(page.read_text() for page in PAGES)
    public = getattr(solitario_env, name)
    if callable(public):
        members = vars(public).items() if inspect.isclass(public) else ()
        routines = [
            each
            for member, each in members
            if member[0] != "_" and (inspect.isroutine(each) or isinstance(each, property))
        ]
        assert [each for each in (public, *routines) if not each.__doc__] == []
