"""An imagined machine in place of this one, for tests."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Union

import capsd

from . import _Checker, _native
from ._host import normalize
from ._job_facts import Fact
from ._records import read_node

# True, False, None for unknown, or a version or list of targets.
Value = Union[bool, str, None]

# The kind of fact that each term reads, and how many keys that has.
_KINDS = {
    "package": ("package", 1),
    "cuda_build": ("build", 1),
    "rocm_build": ("build", 1),
    "xpu_build": ("build", 1),
    "has_code": ("code", 2),
    "library": ("library", 2),
    "symbol": ("symbol", 2),
    "parameter": ("parameter", 3),
}
_ABSENT: Fact = ("no", "", "not among what is assumed")


@contextmanager
def assume(
    machine: str | os.PathLike[str],
    *,
    packages: Mapping[str, str] | None = None,
    facts: Mapping[str, Value] | None = None,
) -> Iterator[None]:
    """Within the block, or the function that it decorates, every thread is told of this machine.

    `machine` is as for CAPSD_ASSUME ("8xh100", "mi300x", "h100,cuda_driver=12.4", "none"), or the
    Path of a snapshot. The real masks and packages are ignored, and what is not named is absent.
    A version's local part (+cu130, +rocm7.1, +xpu, +cpu) gives the package's build. `facts` maps
    terms such as 'symbol("triton", "jit")' to True, False or None for unknown; library(...) and
    cuda_build(...) also to a version, and has_code(...) to targets such as "sm_80 compute_90".
    """
    imagined = Machine(machine, packages or {}, facts or {})
    outer = capsd._assumed, capsd._assumed_name
    capsd._assumed, capsd._assumed_name = imagined, repr(vars(imagined))
    try:
        yield
    finally:
        capsd._assumed, capsd._assumed_name = outer


class Machine:
    """The options of its views, and its job facts. Any mistake in them is an error at once."""

    def __init__(
        self,
        machine: str | os.PathLike[str],
        packages: Mapping[str, str],
        facts: Mapping[str, Value],
    ) -> None:
        if isinstance(machine, os.PathLike):
            source = ("snapshot", os.path.abspath(machine))
        elif isinstance(machine, str):
            source = ("assume", machine)
        else:
            raise TypeError(f"a machine is a str or a Path, not {type(machine).__name__}")
        self.options = [source, ("masks", "off")]
        self.facts: dict[tuple[str, ...], Fact] = {}
        view = _Checker([], self)
        for name, version in packages.items():
            self._add_package(name, version)
        for term, value in facts.items():
            self._add_fact(term, value, view)

    def find_fact(self, kind: str, *keys: str) -> Fact:
        key = _key(kind, keys)
        if key in self.facts:
            return self.facts[key]
        # What is said of a library holds for every framework, and of a package for every file.
        if kind in ("library", "code") and (kind, key[1], "") in self.facts:
            return self.facts[kind, key[1], ""]
        if kind in ("build", "code") and self.facts.get(("package", key[1]), _ABSENT)[0] != "no":
            if kind == "code":
                return ("unknown", "", "it is assumed without its code; name has_code in facts")
            return ("unknown", "", "it is assumed with no build; end its version in +cu130, say")
        return _ABSENT

    def _add_package(self, name: str, version: Value) -> None:
        if not isinstance(version, str) or not _native.release_numbers(version):
            raise ValueError(f"the version of {name} is {version!r}; write one such as '3.6.0'")
        name = normalize(name)
        self.facts["package", name] = ("yes", version, "")
        self._imply_symbol(name.replace("-", "_"), "")
        if build := _build_of(version):
            self.facts["build", name] = ("yes", build, "")

    def _add_fact(self, term: str, value: Value, view: _Checker) -> None:
        function, arguments = _parse(term, view)
        kind = _KINDS[function][0]
        takes_text = kind not in ("symbol", "parameter")
        if not (value is None or isinstance(value, bool) or takes_text and isinstance(value, str)):
            raise TypeError(f"{term} cannot be {value!r}; give True, False or None")
        key = _key(kind, arguments)
        if value is None or value is False:
            absent = ("no", "", "assumed to be absent")
            # A package that is not built for one platform may well be for another.
            if value is None or kind != "build" or self._has_build(key, function):
                self.facts[key] = absent if value is False else ("unknown", "", "assumed unknown")
        elif kind == "package":
            self._add_package(key[1], value)
        else:
            self.facts[key] = ("yes", _payload(term, function, value, view), "")
            if not takes_text:
                self._imply_symbol(key[1], key[2])

    def _has_build(self, key: tuple[str, ...], function: str) -> bool:
        platform = self.facts.get(key, _ABSENT)[1].partition(" ")[0]
        return platform in ("", function.removesuffix("_build"))

    def _imply_symbol(self, module: str, name: str) -> None:
        """What holds a name is there too, however a requirement divides the dotted path."""
        parts = f"{module}.{name}".rstrip(".").split(".")
        for end in range(1, len(parts) + 1):
            for split in range(1, min(end, module.count(".") + 1) + 1):
                key = ("symbol", ".".join(parts[:split]), ".".join(parts[split:end]))
                self.facts.setdefault(key, ("yes", "", ""))


def _key(kind: str, keys: tuple[str, ...]) -> tuple[str, ...]:
    """As libcapsd asks for it: with every key, and a distribution's name normalised."""
    count = dict(_KINDS.values()).get(kind, len(keys))
    full = [*keys, "", ""][:count]
    if kind in ("package", "build", "code") and "/" not in full[0]:
        full[0] = normalize(full[0])
    if kind == "library":
        full = [full[0].lower(), normalize(full[1])]
    return (kind, *full)


def _parse(term: str, view: _Checker) -> tuple[str, tuple[str, ...]]:
    view._compile(term)
    try:
        call = ast.parse(term.strip(), mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            if len(call.args) <= _KINDS[call.func.id][1]:
                return call.func.id, tuple(str(ast.literal_eval(each)) for each in call.args)
    except (KeyError, SyntaxError, ValueError):
        pass
    raise ValueError(
        f"{term} cannot be assumed. A fact is one term, with no comparison: {', '.join(_KINDS)}."
        " Set a variable itself, and give a device's facts with the machine: 'h100,memory=40GiB'"
    )


def _payload(term: str, function: str, value: bool | str, view: _Checker) -> str:
    if function == "has_code":
        if isinstance(value, str):
            view._compile(f"runs({value!r})")
            return " ".join(re.split(r"[\s,;]+", value.strip()))
        return " ".join(sorted({device.arch or "" for device in read_node(view._handle).devices}))
    version = value if isinstance(value, str) else ""
    if value is not True and not re.fullmatch(r"\d+(\.\d+)*", version):
        raise ValueError(f"{term} cannot be {value!r}; give a version such as '12.8', or True")
    if function.endswith("_build"):
        return f"{function.removesuffix('_build')} {version}".strip()
    return version


def _build_of(version: str) -> str | None:
    """The payload of a build fact."""
    local = version.partition("+")[2].lower()
    if found := re.search(r"(?<![a-z])cu(?:da)?(\d\d)\.?(\d+)?", local):
        return f"cuda {'.'.join(filter(None, found.groups()))}"
    if found := re.search(r"(?<![a-z])rocm(?:sdk)?(\d+\.\d+)?", local):
        return f"rocm {found[1] or ''}".strip()
    found = re.search(r"(?<![a-z])(xpu|cpu)(?![a-z])", local)
    return found[1] if found else None
