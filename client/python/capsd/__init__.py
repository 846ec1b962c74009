"""What this process's GPUs can do, without starting a driver.

    if capsd.check("tma and memory >= 40GiB"):
        ...

Each function here sees the variables, packages and snapshot of that moment, and remembers its
answer while those stay the same. Under torch.compile they are constants.
"""

# A check must cost far less than the interpreter's start, and each further module would add a
# tenth. So all that a check needs is in this one, which imports nothing that is not loaded already,
# not even typing or __future__. The rest loads on first use.
import os as _os
import sys as _sys

TYPE_CHECKING = False
if TYPE_CHECKING or "t" in _sys.abiflags:
    # isort: off
    from . import _free_threaded  # noqa: F401 (it raises if this build cannot be loaded)
    from . import _native
else:
    # importlib.util's way to import a file, from the modules that define it. An import statement
    # would first list this folder, which takes half as long as loading the file.
    from _frozen_importlib import module_from_spec as _module_from_spec
    from _frozen_importlib_external import spec_from_file_location as _spec_from_file_location

    _spec = _spec_from_file_location(f"{__name__}._native", f"{__path__[0]}/_native.abi3.so")
    _native = _sys.modules[_spec.name] = _module_from_spec(_spec)
    _spec.loader.exec_module(_native)

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any, Literal, Optional, TypeVar

    from ._assume import Machine, assume
    from ._devices import DeviceName
    from ._doctor import Diagnosis, Finding, build_env, doctor
    from ._errors import (
        DeviceError,
        Error,
        MetadataError,
        RequirementError,
        RequirementNotMet,
        SourceError,
    )
    from ._inspect import CodeFile, CodeTarget, Inspection, inspect
    from ._records import (
        Backend,
        Build,
        Device,
        DeviceList,
        Gate,
        Host,
        Library,
        Link,
        PartitionInfo,
        Snapshot,
        Tile,
    )
    from ._view import Requirement, View

    _Verdict = Literal["yes", "no", "unknown"]
    _Fields = tuple[_Verdict, str, str, str]  # An Answer's.
    _Choice = TypeVar("_Choice")
    _Default = TypeVar("_Default")
    _Function = TypeVar("_Function")
    _Self = TypeVar("_Self", bound="_Checker")

__version__ = _native.version()
_is_current = _native.is_current
__all__ = [
    "Answer",
    "Backend",
    "Build",
    "CodeFile",
    "CodeTarget",
    "Device",
    "DeviceError",
    "DeviceList",
    "Diagnosis",
    "Error",
    "Finding",
    "Gate",
    "Host",
    "Inspection",
    "Library",
    "Link",
    "MetadataError",
    "PartitionInfo",
    "Requirement",
    "RequirementError",
    "RequirementNotMet",
    "Snapshot",
    "SourceError",
    "Tile",
    "View",
    "assume",
    "build",
    "build_env",
    "check",
    "device",
    "devices",
    "doctor",
    "inspect",
    "node",
    "package_version",
    "require",
    "select",
]

_NO_DEFAULT: "Any" = object()

# As in capsd.h.
_ALL, _DEVICE, _AT_LEAST = 0, 1, 2
_VERDICTS: "dict[int, _Verdict]" = {-1: "unknown", 0: "no", 1: "yes"}
_UINT32_MAX = 0xFFFFFFFF

# What capsd.assume has put in place of this machine, and text that stands for it.
_assumed: "Machine | None" = None
_assumed_name = ""


def _constant(function: "_Function") -> "_Function":
    """torch.compile calls such a function instead of tracing it, and keeps the result.

    That must be plain values. It compiles again only for other arguments, of which self is none, so
    a method also takes text that names its object.
    """
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


def _fixed(number: "Any") -> "Any":
    """torch.compile makes a symbol of an int that has varied, and a constant needs its value."""
    return range(number).stop if type(number) is int else number


class Answer:
    """A verdict, truthy only for yes, with its reason and where the facts came from."""

    __slots__ = ("reason", "source", "source_kind", "verdict")

    def __init__(self, verdict: "_Verdict", reason: str, source: str, source_kind: str) -> None:
        self.verdict = verdict
        self.reason = reason
        self.source = source
        self.source_kind = source_kind

    def __bool__(self) -> bool:
        return self.verdict == "yes"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Answer):
            return self.verdict == other.verdict and self.reason == other.reason
        return (self.verdict == "yes") == other

    def __hash__(self) -> int:
        return hash(self.verdict == "yes")

    def __reduce__(self) -> "tuple[type[Answer], _Fields]":
        return Answer, (self.verdict, self.reason, self.source, self.source_kind)

    def __str__(self) -> str:
        return f"{self.reason}\nsource: {self.source}"

    def __repr__(self) -> str:
        return f"<capsd.Answer {self}>"


def _insist(requirement: str, answer: Answer) -> Answer:
    if answer.verdict == "yes":
        return answer
    from ._errors import RequirementNotMet

    raise RequirementNotMet(f"{requirement}\n{answer.reason}\nsource: {answer.source}", answer)


def _choose(
    choices: "Sequence[_Choice]", answers: "Sequence[_Fields]", default: "_Default"
) -> "_Choice | _Default":
    """`answers` are those of the choices, as far as the first yes."""
    if answers and answers[-1][0] == "yes":
        return choices[len(answers) - 1]
    if default is not _NO_DEFAULT:
        return default
    from ._errors import no_choice

    raise no_choice(choices, answers)


def _search_path() -> "list[str]":
    """The entries of sys.path that an import can use."""
    return [entry for entry in _sys.path if isinstance(entry, str) and "\0" not in entry]


def _has_plain_path() -> bool:
    """_job_facts.only_plain_directories, whose module costs more to load than a gate to judge."""
    for finder in _sys.meta_path:
        if hasattr(finder, "find_distributions") and getattr(finder, "__name__", 0) != "PathFinder":
            return False
    path = _search_path()
    for entry in path:
        if entry.endswith(".egg") or _os.path.isfile(entry):
            return False
    return bool(path)


def _is_name(device: object) -> bool:
    """Whether a device is given as a framework names it, and not as an ordinal."""
    return device is not None and not hasattr(device, "__index__")


def _scope_of(device: "Any", at_least: "int | None") -> "tuple[int, int]":
    if device is None:
        return (_ALL, 0) if at_least is None else (_AT_LEAST, _number("at_least", at_least, 1))
    if at_least is not None:
        raise ValueError("give device or at_least, not both")
    if getattr(device, "ndim", 0):
        raise TypeError("device is an array; give its .device")
    return _DEVICE, _number("device", device, 0)


def _number(name: str, value: int, least: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if not least <= value <= _UINT32_MAX:
        raise ValueError(f"{name} must be from {least} to {_UINT32_MAX}, not {value}")
    return int(value)


def _requirement_bytes(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"a requirement is a str, not {type(text).__name__}")
    if "\0" in text:
        from ._errors import RequirementError

        raise RequirementError(f"column {text.index(chr(0)) + 1}: a requirement cannot hold NUL")
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")


class _Checker:
    """A view in libcapsd, and the facts that this interpreter supplies. `View` builds on it."""

    __slots__ = ("_conditions", "_handle", "_is_plain", "_machine", "_options", "_places")

    def __init__(self, options: "Sequence[tuple[str, Any]]", machine: "Machine | None") -> None:
        self._options = [
            (name, _os.fsdecode(value)) for name, value in options if value is not None
        ]
        self._machine = machine
        is_this_python = bool(machine) or "python" not in dict(self._options)
        given = list(map("=".join, self._options + (machine.options if machine else [])))
        if is_this_python:  # libcapsd looks there for the runtimes that wheels bring.
            given += map("python_path={}".format, _search_path())
        self._start(_native.open(tuple(map(_os.fsencode, given)), is_this_python))

    def _start(self, handle: "_native.ViewHandle") -> None:
        self._handle = handle
        self._is_plain = False
        self._places: dict[object, Any] = {}  # Where _devices has found that names lead.
        # What its answers rest on in this interpreter; None unless they are to be remembered.
        self._conditions: Optional[list[Callable[[], bool]]] = None

    def reopen(self: "_Self") -> "_Self":
        """A view with the same options, and the variables and snapshot of now."""
        view = object.__new__(type(self))
        view._options, view._machine = self._options, self._machine
        view._start(_native.reopen(self._handle))
        return view

    def _compile(self, text: str) -> "_native.RequirementHandle":
        return _native.compile(self._handle, _requirement_bytes(text))

    def _explain(
        self, compiled: "_native.RequirementHandle", device: "DeviceName", at_least: "int | None"
    ) -> "_Fields":
        handle, scope, number = self._place(device, at_least)
        if handle is None:
            _, _, source, kind = self._explain(self._compile("true"), None, None)
            return "no", f"no: {device} is not an NVIDIA, AMD or Intel GPU", source, kind
        verdict, reason, source, kind = _native.explain(self, handle, compiled, scope, number)
        return _VERDICTS[verdict], reason, source, kind

    @_constant
    def _answers(
        self, _name: str, texts: "Sequence[str]", device: "DeviceName", at_least: "int | None"
    ) -> "tuple[_Fields, ...]":
        """As far as the first yes. All are compiled, so that a typo shows on every machine."""
        self._place(device, at_least)
        answers = []
        for compiled in list(map(self._compile, texts)):
            answers.append(self._explain(compiled, device, at_least))
            if answers[-1][0] == "yes":
                break
        return tuple(answers)

    def _look_up(self, kind: str, keys: "list[str]") -> "tuple[int, bytes, bytes] | None":
        """native.c calls this for a wanted fact. None leaves it to libcapsd, with no import."""
        # A view with conditions was opened for this question, so libcapsd has sys.path as it is.
        if kind in ("package", "build", "code") and self._conditions is not None:
            if not self._is_plain and not self._machine and _has_plain_path():
                self._is_plain, finders = True, list(_sys.meta_path)
                self._conditions.append(lambda: finders == _sys.meta_path)
            if self._is_plain:
                return None
        from ._host import look_up

        return look_up(self, kind, keys)

    def _place(
        self, device: "DeviceName", at_least: "int | None"
    ) -> "tuple[_native.ViewHandle | None, int, int]":
        """The handle whose ordinals apply, the scope and its number. No handle for a CPU."""
        if device is None or at_least is not None or hasattr(device, "__index__"):
            return (self._handle, *_scope_of(device, at_least))
        try:
            handle, index = self._places[device]
        except (KeyError, TypeError):
            from ._devices import locate

            handle, index = locate(self, device)
            if type(device).__hash__ is not None:
                self._places[device] = handle, index
        return handle, _DEVICE, index()


def check(
    requirement: str,
    *,
    device: "DeviceName" = None,
    at_least: "int | None" = None,
    runtime: "str | None" = None,
) -> Answer:
    """The verdict, which is truthy only for yes, and the reason.

    All of this process's devices must pass, unless `device` names one or `at_least` a count.
    `device` is an ordinal, a torch.device or a name such as "cuda:1"; a CPU gives no.
    `runtime` ("cuda", "hip" or "level_zero") says whose devices, on a node with several vendors'.
    """
    if type(device) is int or at_least is not None:
        device, at_least = _fixed(device), _fixed(at_least)
    return Answer(*_recall("check", requirement, device, at_least, runtime, _assumed_name))


def require(
    requirement: str,
    *,
    device: "DeviceName" = None,
    at_least: "int | None" = None,
    runtime: "str | None" = None,
) -> Answer:
    """As `check`, but raises RequirementNotMet unless the verdict is yes."""
    answer = check(requirement, device=device, at_least=at_least, runtime=runtime)
    return _insist(requirement, answer)


def select(
    choices: "Mapping[_Choice, str]",
    default: "_Default" = _NO_DEFAULT,
    *,
    device: "DeviceName" = None,
    at_least: "int | None" = None,
    runtime: "str | None" = None,
) -> "_Choice | _Default":
    """The first key whose requirement is yes; else `default`, or with none RequirementNotMet."""
    texts, device, at_least = (
        tuple(choices.values()),
        _fixed(device),
        _fixed(at_least),
    )
    answers = _recall("select", texts, device, at_least, runtime, _assumed_name)
    return _choose(list(choices), answers, default)


def device(device: "DeviceName" = None, *, runtime: "str | None" = None) -> "Device":
    """One device, named as for `check`; with no name, the framework's current one.

    Raises DeviceError if this process has no such GPU, or if which it is cannot be told.
    """
    if _is_traced():
        from ._constants import traced_device

        found = traced_device(device, runtime)
    else:
        found = _recall("device", None, device, None, runtime, _assumed_name)
    if isinstance(found, str):
        from ._errors import DeviceError

        raise DeviceError(found)
    return found


def devices(*, runtime: "str | None" = None) -> "DeviceList":
    """This process's devices by ordinal. Warns if there may be others that could not be listed."""
    from ._constants import list_devices

    return list_devices(_is_traced(), runtime)


def node() -> "Snapshot":
    """Everything known of the node, whatever this process can see of it."""
    from ._records import read_node

    return read_node(_open(None)._handle)


def package_version(name: str) -> "tuple[int, ...] | None":
    """A distribution's release numbers, (1, 23, 0) of "1.23.0rc1"; None if it is not installed.

    Raises MetadataError if it is there but its version cannot be told.
    """
    return _recall("version", name, None, None, None, _assumed_name)  # type: ignore[no-any-return]


def build(name: str) -> "Build | None":
    """The platform that a distribution was built for, read from its files; None if not installed.

    Raises MetadataError if it is there but that cannot be told.
    """
    found = _recall("build", name, None, None, None, _assumed_name)
    from ._records import Build

    return None if found is None else Build(*found)


# For each question: the handle of the view that answered it, sys.path and torch as they were, what
# else it rests on in this interpreter, and the answer. A name without an index, such as "cuda",
# has no handle, and a function that gives the full name. There is no lock for a fork to leave held.
_remembered: "dict[object, tuple[Any, list[str], object, list[Callable[[], bool]], Any]]" = {}
_MOST_REMEMBERED = 256

# The last view for each runtime and sys.path, so that the next can reuse its one-shot probe.
_latest: "dict[str | None, tuple[list[str], _Checker]]" = {}


@_constant
def _recall(
    question: str,
    subject: "Any",
    device: "DeviceName",
    at_least: "int | None",
    runtime: "str | None",
    machine: str,
) -> "Any":
    # True equals 1, but is no ordinal.
    key: object = (
        question,
        subject,
        device,
        type(device),
        at_least,
        type(at_least),
        runtime,
        machine,
    )
    try:
        remembered = _remembered.get(key)
    except TypeError:  # What is not hashable is not remembered.
        remembered = key = None
    if remembered is not None:
        handle, path, torch, conditions, answer = remembered
        if handle is None:
            return _recall(question, subject, answer(), at_least, runtime, machine)
        if path == _sys.path and torch is _sys.modules.get("torch") and _is_current(handle):
            for holds in conditions:
                if not holds():
                    break
            else:
                return answer

    if len(_remembered) >= _MOST_REMEMBERED:
        _remembered.clear()
    path, torch = list(_sys.path), _sys.modules.get("torch")
    view: Optional[_Checker]
    if question in ("check", "select") and not _is_name(device):
        view = _open(runtime)
        answers = view._answers(
            "", subject if question == "select" else [subject], device, at_least
        )
        answer = answers if question == "select" else answers[0]
    else:
        from ._questions import ask, current_device_of

        if current := current_device_of(question, device, runtime):
            if key:
                _remembered[key] = (None, [], None, [], current)
            return _recall(question, subject, current(), at_least, runtime, machine)
        view, answer = ask(question, subject, device, at_least, runtime)
    # An ordinal that is an array may change in place.
    if key and view and (type(device) is int or not hasattr(device, "__index__")):
        _remembered[key] = (view._handle, path, torch, view._conditions or [], answer)
    return answer


def _open(runtime: "str | None") -> _Checker:
    """A view of this moment, which notes what its answers rest on."""
    latest = None if _assumed else _latest.get(runtime)
    if latest and latest[0] == _sys.path:
        view = latest[1].reopen()
    else:
        view = _Checker([("runtime", runtime)], _assumed)
    if not view._machine:
        _latest[runtime] = (list(_sys.path), view)
    view._conditions = []
    return view


@_constant
def _is_traced() -> bool:
    """Whether torch.compile makes this call, in the place of a function of this module."""
    return _sys._getframe(1).f_globals is not _GLOBALS


_GLOBALS = globals()


def __dir__() -> "list[str]":
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # To a type checker this would make every misspelt name valid.

    def __getattr__(name: str) -> "Any":
        if name not in __all__:
            raise AttributeError(f"module 'capsd' has no attribute {name!r}")
        if name.endswith(("Error", "NotMet")):
            from . import _errors as module
        elif name in ("Diagnosis", "Finding", "build_env", "doctor"):
            from . import _doctor as module
        elif name in ("Requirement", "View"):
            from . import _view as module
        elif name == "assume":
            from . import _assume as module
        elif name in ("CodeFile", "CodeTarget", "Inspection", "inspect"):
            from . import _inspect as module
        else:
            from . import _records as module
        return getattr(module, name)
