"""Telling the user's own modules from installed libraries, by where their files are."""

import site
import sys
import sysconfig
from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

#: The project's packages. They are libraries also where they are used from a clone.
PACKAGES = ("solitario_env", "solitario_agents")


def user_modules() -> dict[str, Path]:
    """The name of each module of the user's that is imported, with the folder that it came from.

    That folder is the one on `sys.path`. The main script is not among these modules.
    """
    found = {}
    for name, module in list(sys.modules.items()):
        if type(module) is not ModuleType or name == "__main__" or name != module.__name__:
            continue
        file = _file_of(module)
        if file and (folder := _users_folder(name, file)):
            found[name] = folder
    return found


def _file_of(module: ModuleType) -> str | None:
    """A package with no `__init__.py` is given the place where that file would be."""
    attributes = vars(module)
    if file := attributes.get("__file__"):
        return str(file)
    if "." not in module.__name__ or module.__name__.rpartition(".")[0] in sys.modules:
        for folder in attributes.get("__path__", ()):
            return str(Path(folder, "__init__.py"))
    return None


@cache
def _users_folder(name: str, file: str) -> Path | None:
    """The folder that a module was imported from, or None if the module is a library's."""
    path = Path(file).resolve()
    if path.suffix != ".py" or not _library_folders().isdisjoint(path.parents):
        return None
    depth = name.count(".") + 1 if path.stem == "__init__" else name.count(".")
    folder = path.parents[min(depth, len(path.parents) - 1)]
    top_level = path.relative_to(folder).parts[0]
    return None if top_level in _installed_in(folder) else folder


@cache
def _library_folders() -> set[Path]:
    """Those of the standard library, of pip, and of this project."""
    folders = [sysconfig.get_path(kind) for kind in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    for package in PACKAGES:
        spec = find_spec(package)
        if spec and spec.submodule_search_locations:
            folders += spec.submodule_search_locations
    # On Windows, `site` also lists Python's own folder, which a user's project may be in.
    return {Path(folder).resolve() for folder in folders} - {Path(sys.prefix).resolve()}


@cache
def _installed_in(folder: Path) -> set[str]:
    """The files and folders that an installer has put into some other folder on `sys.path`."""
    installed = (each for each in distributions(path=[str(folder)]) if each.read_text("RECORD"))
    return {file.parts[0] for each in installed for file in each.files or ()}
