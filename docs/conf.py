"""How `make docs` builds the site, from the Markdown pages, the notebooks and the code."""

import re

import typer
from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.util import logging

import solitario_agents
import solitario_env
from solitario_agents.training import cli
from solitario_env.cli import main

project, release = "Solitario", solitario_env.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "notebooks/*.ipynb"]
exclude_patterns = [".*"]

html_theme, html_title = "furo", f"Solitario {release}"
html_show_copyright = html_copy_source = False
html_extra_path = ["index.html"]  # It leads to the first page.
html_static_path = ["site.css", "site.js"]
html_css_files, html_js_files = ["site.css"], ["site.js"]
myst_heading_anchors = 3
smartquotes = False  # It would spoil flags and strings.
nb_execution_mode = "off"
# A widget needs a kernel, so the site shows its picture.
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]

default_role = "literal"  # The docstrings mark code as Markdown does.
add_module_names = False
autodoc_member_order, autodoc_typehints = "bysource", "none"
autodoc_default_options = {"members": True, "exclude-members": "add, close_extras, deals, spec"}
napoleon_use_ivar = True

_PUBLIC = {
    name: f"{package.__name__}.{name}"
    for package in (solitario_env, solitario_agents)
    for name in package.__all__
}
#: These are also the names of attributes, keys or commands, so only a call of them is linked.
_AMBIGUOUS = {"action_mask", "diagnose", "observe", "solve", "values"}
_PROGRAMS = {"solitario": main.app, "solitario-train": cli.app}


def default_of(parameter):
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    is_shown = parameter.default is not None and not getattr(parameter, "is_flag", False)
    return str(parameter.default) if is_shown else ""


def usage_of(parameter):
    """An argument's name, or a flag with the value that it takes."""
    if parameter.param_type_name == "argument":
        return parameter.name.upper()
    if parameter.is_flag:
        return parameter.opts[0]
    return f"{parameter.opts[0]} {parameter.metavar or 'VALUE'}"


def command_section(title, command):
    """A command's help, and a table of its argument and its flags."""
    lines = [f"## `{title}`", "", command.help, "", "| Give | Meaning | Default |", "|---|---|---|"]
    for parameter in command.params:
        lines.append(f"| `{usage_of(parameter)}` | {parameter.help} | {default_of(parameter)} |")
    return "\n".join(lines)


def add_the_commands(_app, page, source):
    if page == "docs/commands":
        for program, app in _PROGRAMS.items():
            for name, command in typer.main.get_command(app).commands.items():
                source[0] += f"\n{command_section(f'{program} {name}', command)}\n"


def link_public_names(app, doctree):
    """A public name in a guide, such as `evaluate` or `Game(3)`, links to its entry."""
    if app.env.docname in ("docs/reference", "docs/commands"):
        return
    for code in list(doctree.findall(nodes.literal)):
        text = code.astext()
        name = re.fullmatch(r"(\w+)(\(.*\))?|.*", text, re.DOTALL)[1]
        if name in _PUBLIC and text not in _AMBIGUOUS and isinstance(code.parent, nodes.paragraph):
            link = pending_xref(refdomain="py", reftype="obj", reftarget=_PUBLIC[name])
            code.replace_self(link)
            link += code


def check_the_reference(_app, environment):
    for name, path in _PUBLIC.items():
        if path not in environment.domains["py"].objects:
            logging.getLogger(__name__).warning("docs/reference.md has no entry for %s", name)


def setup(app):
    app.connect("source-read", add_the_commands)
    app.connect("doctree-read", link_public_names)
    app.connect("env-check-consistency", check_the_reference)
