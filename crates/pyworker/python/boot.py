"""The first thing that the worker's interpreter runs. It makes the embedded packages importable."""

from __future__ import annotations

import importlib
import json
import sys
from importlib.machinery import ModuleSpec, PathFinder
from io import BufferedReader
from types import ModuleType


class Embedded:
    """Finds and loads modules whose text came from rocksalt, so that nothing has to be on disk."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        candidates = [f"{stem}.py", f"{stem}/__init__.py"]
        if name.rpartition(".")[0] in ("salt.modules", "salt.states") and "salt/__init__.py" in self.sources:
            candidates.append("_rocksalt/built_in.py")
        for file in candidates:
            if file in self.sources:
                return ModuleSpec(name, self, origin=file, is_package=file.endswith("__init__.py"))  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # In Salt most submodules are imported already, so extensions use them without saying so.
        def submodule(name: str) -> ModuleType:
            if name.startswith("_") or not self.find_spec(f"{module.__name__}.{name}"):
                raise AttributeError(f"rocksalt's module '{module.__name__}' has no attribute '{name}'")
            return importlib.import_module(f"{module.__name__}.{name}")

        file = getattr(module.__spec__, "origin", "")
        vars(module)["__getattr__"] = submodule
        exec(compile(self.sources[file], f"<rocksalt>/{file}", "exec", dont_inherit=True), vars(module))


def boot(incoming: BufferedReader) -> None:
    greeting = json.loads(incoming.readline())
    sources = greeting["sources"]
    if greeting["borrows"] and PathFinder.find_spec("salt"):
        sources = {file: text for file, text in sources.items() if not file.startswith("salt/")}
    sys.meta_path.insert(0, Embedded(sources))
    importlib.import_module("_rocksalt.extras").make_importable()
    importlib.import_module("_rocksalt.serve").main(incoming, greeting["log_level"])
