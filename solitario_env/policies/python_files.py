"""Running the Python file of an agent, apart from all other files and from the user's program."""

import importlib
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from solitario_env.support.user_modules import user_modules

_one_at_a_time = threading.RLock()  # The modules and the working folder are the whole process's.


class PythonFile:
    """A file that has just been run, with helper modules that were run anew for it.

    Its *helpers* are the user's modules in its own folder, in the working folder, in the folder of
    the main script, and in any folder that it adds to `sys.path`. They are imported only while the
    file is `in_use`. So two files may have helpers of the same name, and the modules that the
    user's program has imported stay as they are.
    """

    def __init__(self, path: Path, working_folder: Path) -> None:
        self.path = path.resolve()
        self._working_folder = working_folder
        self._import_path = [str(self.path.parent), *sys.path, str(Path.cwd())]
        self._helper_folders = {self.path.parent, Path.cwd().resolve(), Path(sys.path[0]).resolve()}
        self._helpers: dict[str, ModuleType] = {}
        self.module = self._run()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Give the process the file's helpers, its `sys.path` and its working folder."""
        with _one_at_a_time, chdir(self._working_folder):
            programs_modules = self._take_helpers()
            programs_path = list(sys.path)
            sys.modules.update(self._helpers)
            sys.path[:] = self._import_path
            try:
                yield
            finally:
                added = set(sys.path).difference(self._import_path)
                self._helper_folders.update(Path(folder).resolve() for folder in added)
                self._working_folder = Path.cwd()
                self._import_path = list(sys.path)
                self._helpers = self._take_helpers()
                sys.modules.update(programs_modules)
                sys.path[:] = programs_path

    def _run(self) -> ModuleType:
        spec: Any = importlib.util.spec_from_file_location(
            f"agent_{os.urandom(8).hex()}", self.path
        )
        module = importlib.util.module_from_spec(spec)
        code = compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True)
        importlib.invalidate_caches()
        with self.in_use(), _writing_no_bytecode():
            sys.modules[spec.name] = module
            exec(code, vars(module))
        return module

    def _take_helpers(self) -> dict[str, ModuleType]:
        """Take out of `sys.modules` all that is a helper, or that has the name of one."""
        names = [
            name
            for name, folder in user_modules().items()
            if folder in self._helper_folders or self._has_helper(name.partition(".")[0])
        ]
        return {name: sys.modules.pop(name) for name in names}

    def _has_helper(self, name: str) -> bool:
        folder = self.path.parent
        return (folder / f"{name}.py").is_file() or (folder / name / "__init__.py").is_file()


@contextmanager
def _writing_no_bytecode() -> Iterator[None]:
    """Python would take cached bytecode for that of a helper which is edited within the second."""
    before = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before
