"""An imagined machine in place of this one, for tests."""

from __future__ import annotations

import ast
import functools
import inspect
import os
import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar, Union, cast

from . import _checker, _native
from ._checker import Checker
from ._records import read_node

if TYPE_CHECKING:
    from ._job_facts import Fact

_Function = TypeVar("_Function", bound=Callable[..., Any])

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
    "can_load": ("load", 1),
    "can_compile": ("compile", 1),
    "compiler": ("compiler", 2),
    "symbol": ("symbol", 2),
    "parameter": ("parameter", 3),
}
_ABSENT: Fact = ("no", "", "not among what is assumed")


# The machines whose blocks this thread or task has entered. Some may have ended.
_entered: ContextVar[tuple[Machine, ...]] = ContextVar("capsd.assume", default=())


def assume(
    machine: str | os.PathLike[str],
    *,
    packages: Mapping[str, str] | None = None,
    facts: Mapping[str, Value] | None = None,
) -> Assumption:
    """Within the block, or the function that it decorates, every thread is told of this machine.

    Where blocks overlap, a thread or task that is inside one is told of its own.

    `machine` is as for CAPSD_ASSUME ("8xh100", "mi300x", "h100,cuda_driver=12.4", "none"), or the
    Path of a snapshot. The real masks and packages are ignored, and what is not named is absent.
    A version's local part (+cu130, +rocm7.1, +xpu, +cpu) gives the package's build. `facts` maps
    terms such as 'symbol("triton", "jit")' to True, False or None for unknown; library(...),
    compiler(...) and cuda_build(...) also to a version, and has_code(...) to targets such as
    "sm_80 compute_90".
    """
    return Assumption(lambda: Machine(machine, packages or {}, facts or {}))


class Assumption:
    """A context manager, and a decorator of functions, coroutines and generators."""

    def __init__(self, make: Callable[[], Machine]) -> None:
        self._make = make
        self._machines: list[Machine] = []

    def __enter__(self) -> None:
        machine = self._make()
        _entered.set((*(each for each in _entered.get() if each in _checker.assumed), machine))
        self._machines.append(machine)
        _checker.assumed.append(machine)
        _name_assumed()

    def __exit__(self, *_: object) -> None:
        own = [each for each in self._machines if each.is_own()]
        machine = (own or self._machines)[-1]
        self._machines.remove(machine)
        _checker.assumed.remove(machine)
        _name_assumed()

    def __call__(self, function: _Function) -> _Function:
        def call(*arguments: Any, **keywords: Any) -> Any:
            with Assumption(self._make):
                return function(*arguments, **keywords)

        async def wait(*arguments: Any, **keywords: Any) -> Any:
            with Assumption(self._make):
                return await function(*arguments, **keywords)

        def generate(*arguments: Any, **keywords: Any) -> Any:
            with Assumption(self._make):
                return (yield from function(*arguments, **keywords))

        if inspect.isasyncgenfunction(function):
            raise TypeError("capsd.assume cannot decorate an async generator; use `with` inside it")
        wrapper: Callable[..., Any] = wait if inspect.iscoroutinefunction(function) else call
        wrapper = generate if inspect.isgeneratorfunction(function) else wrapper
        return cast(_Function, functools.wraps(function)(wrapper))


def _name_assumed() -> None:
    _checker.assumed_name = "\n".join([each.name for each in _checker.assumed[:]])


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
        self.options = [source, ("masks", "off"), ("packages", "none")]
        self._facts: dict[tuple[str, ...], Fact] = {}
        self._releases: dict[str, str] = {}
        view = Checker([], self)
        terms = [(_parse(term, view), term, value) for term, value in facts.items()]
        for name, version in packages.items():
            self._add_package(name, version)
        # The packages come first, since their versions give their builds.
        for (function, arguments), term, value in sorted(terms, key=lambda t: t[0][0] != "package"):
            self._add_fact(function, arguments, term, value)
        self.name = repr(vars(self))

    def is_own(self) -> bool:
        """Whether this thread or task has entered its block."""
        return self in _entered.get()

    def look_up(self, kind: str, keys: list[str]) -> Fact | None:
        """None for what follows from the packages' names and versions: libcapsd has those."""
        key = _key(kind, tuple(keys))
        if key in self._facts:
            return self._facts[key]
        # What is said of a library holds for every framework, and of a package for every file.
        if kind in ("library", "compiler", "code") and (kind, key[1], "") in self._facts:
            return self._facts[kind, key[1], ""]
        if kind in ("package", "build", "code") and "/" not in key[1]:
            return self._facts.get(("package", key[1]))
        # An assumed package has no files, so neither its libraries nor its compilers are known.
        return None if kind in ("load", "compile") or kind == "compiler" and key[2] else _ABSENT

    def _add_package(self, name: str, version: Value) -> None:
        if not isinstance(version, str) or not _native.release_numbers(version):
            raise ValueError(f"the version of {name} is {version!r}; write one such as '3.6.0'")
        if not re.fullmatch(r"[\w.-]+", name):
            raise ValueError(f"{name!r} is not a distribution's name")
        name = _normalize(name)
        self._releases[name] = f"{name}=={version.strip()}"
        self.options[-1] = ("packages", " ".join(self._releases.values()))
        self._imply_symbol(name.replace("-", "_"), "")
        if name == "torch" and "+" not in version:
            # The gates fall back on these where the build is unknown, as it is here.
            for platform in ("cuda", "hip", "xpu"):
                key = ("symbol", "torch.version", f"{platform}.split")
                self._facts[key] = ("unknown", "", "its build is not assumed")

    def _add_fact(self, function: str, arguments: tuple[str, ...], term: str, value: Value) -> None:
        kind = _KINDS[function][0]
        takes_text = kind not in ("symbol", "parameter", "load", "compile")
        if not (value is None or isinstance(value, bool) or takes_text and isinstance(value, str)):
            raise TypeError(f"{term} cannot be {value!r}; give True, False or None")
        key = _key(kind, arguments)
        if value is None or value is False:
            absent = ("no", "", "assumed to be absent")
            # A package that is not built for one platform may well be for another.
            if value is None or kind != "build" or self._has_build(key, function):
                self._facts[key] = absent if value is False else ("unknown", "", "assumed unknown")
        elif kind == "package":
            self._add_package(key[1], value)
        else:
            self._facts[key] = ("yes", _payload(term, function, value, Checker([], self)), "")
            if kind in ("symbol", "parameter"):
                self._imply_symbol(key[1], key[2])

    def _has_build(self, key: tuple[str, ...], function: str) -> bool:
        fact = self._facts.get(key) or _native.look_up(
            Checker([], self)._handle, "build", [key[1]], []
        )
        platform = fact[1].partition(" ")[0]
        return platform in ("", function.removesuffix("_build"))

    def _imply_symbol(self, module: str, name: str) -> None:
        """What holds a name is there too, however a requirement divides the dotted path."""
        parts = f"{module}.{name}".rstrip(".").split(".")
        for end in range(1, len(parts) + 1):
            for split in range(1, min(end, module.count(".") + 1) + 1):
                key = ("symbol", ".".join(parts[:split]), ".".join(parts[split:end]))
                self._facts.setdefault(key, ("yes", "", ""))


def _normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _key(kind: str, keys: tuple[str, ...]) -> tuple[str, ...]:
    """As libcapsd asks for it: with every key, and a distribution's name normalised."""
    count = dict(_KINDS.values()).get(kind, len(keys))
    full = [*keys, "", ""][:count]
    if kind in ("package", "build", "code", "load", "compile") and "/" not in full[0]:
        full[0] = _normalize(full[0])
    if kind in ("library", "compiler"):
        full = [full[0].lower(), _normalize(full[1])]
    return (kind, *full)


def _parse(term: str, view: Checker) -> tuple[str, tuple[str, ...]]:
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


def _payload(term: str, function: str, value: bool | str, view: Checker) -> str:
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
