"""What a fact that this interpreter looks up rests on, so that an answer can be remembered."""

from __future__ import annotations

import os
import sys

from . import _native, _search_path
from ._host import normalize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    _Step = tuple[Mapping[str, object], str, object]  # A namespace, a name, and what it holds.

_ABSENT = object()


def watch_fact(view: _native.ViewHandle, kind: str, *keys: str) -> list[Callable[[], bool]]:
    """Has the view watch the fact's files. Returns the other conditions under which it holds."""
    files = [entry or "." for entry in _search_path()]
    finders = list(sys.meta_path)
    conditions = [lambda: finders == sys.meta_path]
    if kind in ("symbol", "parameter"):
        steps = _steps_to(*keys[:2])
        conditions.append(lambda: _are_unchanged(steps))
        files = files + _module_files(keys[0]) if steps[-1][2] is _ABSENT else []
    elif kind != "library":
        files += _metadata_files(files, normalize(keys[0]))
    for file in files:
        _native.watch_file(view, os.fsencode(file))
    return conditions


def _steps_to(module: str, name: str = "") -> list[_Step]:
    """From sys.modules towards a dotted name, as far as that runs none of a module's code."""
    parts = module.split(".")
    modules = [".".join(parts[: count + 1]) for count in range(len(parts))]
    steps: list[_Step] = [(sys.modules, each, sys.modules.get(each, _ABSENT)) for each in modules]
    for part in name.split(".") if name else ():
        owner = steps[-1][2]
        try:
            namespace = object.__getattribute__(owner, "__dict__")
        except AttributeError:
            break
        steps.append((namespace, part, namespace.get(part, _ABSENT)))
    return steps


def _are_unchanged(steps: list[_Step]) -> bool:
    for namespace, name, value in steps:
        if namespace.get(name, _ABSENT) is not value:
            return False
    return True


def _module_files(module: str) -> list[str]:
    """The files of a module and of the packages around it, and those packages' directories."""
    from importlib.machinery import PathFinder

    files: list[str] = []
    path = _search_path()
    for part in module.split("."):
        spec = PathFinder.find_spec(part, path) if path else None
        if spec is None:
            break
        # A namespace package's locations would be worked out again, from its full name.
        path = list(spec.submodule_search_locations or ()) if spec.origin else []
        files += [spec.origin, *path] if spec.origin else []
    return files


def _metadata_files(directories: list[str], name: str) -> list[str]:
    """An installer changes the directory, but a version can also be edited in place."""
    for directory in directories:
        try:
            entries = os.listdir(directory)
        except OSError:
            continue
        files = [
            os.path.join(directory, entry, "METADATA" if entry[-9:] == "dist-info" else "PKG-INFO")
            for entry in entries
            if entry.endswith("-info") and normalize(entry[:-10].partition("-")[0]) == name
        ]
        if files:
            return files
    return []
