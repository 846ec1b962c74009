"""Answers symbol(...) for this process without importing anything into it.

An import, or the first use of a lazy attribute, can start a driver. So what is not loaded already
is tried in a child of this interpreter.
"""

from __future__ import annotations

import os
import select
import sys
import time
from importlib.machinery import PathFinder
from importlib.util import find_spec
from types import ModuleType

from . import _job_facts
from ._job_facts import CHILD_VARIABLE, PRESENT, RESULT_FD, Fact, import_symbol, quote

_DEFAULT_TIMEOUT_SECONDS = 60
_LONGEST_TIMEOUT_SECONDS = 3600
_LONGEST_REPLY = 1 << 16
_SIGKILL = 9  # The signal module would bring enum with it.

# What children have answered. The key holds the variables, and what an installation would change.
_tried: dict[tuple[object, ...], Fact] = {}


def find_symbol(module: str, symbol: str) -> Fact:
    if CHILD_VARIABLE in os.environ:
        return import_symbol(module, symbol)
    try:
        return _look_up(module, symbol) or _try_in_child(module, symbol)
    except Exception as error:
        return ("unknown", "", f"it could not be looked up ({quote(error)})")


def _namespace(module: object) -> dict[str, object]:
    # Any ordinary attribute access would load a module that importlib's LazyLoader made.
    namespace: dict[str, object] = object.__getattribute__(module, "__dict__")
    return namespace


def _is_real_module(candidate: object) -> bool:
    """Whether a child could import the same thing: not a class, nor a module made at run time."""
    return issubclass(type(candidate), ModuleType) and bool(_namespace(candidate).get("__spec__"))


def _may_appear(module: object, name: str) -> bool:
    """Whether a name that is not in a loaded module could still be imported from it."""
    namespace = _namespace(module)
    if "__getattr__" in namespace or type(module) is not ModuleType:
        return True
    if _job_facts.still_importing(module):
        return True
    path = getattr(module, "__path__", None)
    return path is not None and PathFinder.find_spec(name, path) is not None


def _look_up(module: str, symbol: str) -> Fact | None:
    """The answer, if what this process has loaded gives it."""
    parts = module.split(".")
    prefixes = [".".join(parts[: count + 1]) for count in range(len(parts))]
    if any(sys.modules.get(prefix, True) is None for prefix in prefixes):
        return ("no", "", f"ModuleNotFoundError: import of {module} halted; None in sys.modules")
    found: object = sys.modules.get(module)
    if found is None or type(found).__name__ == "_LazyModule" and not symbol:
        return None
    for name in symbol.split(".") if symbol else ():
        if _is_real_module(found) and name in _namespace(found):
            found = _namespace(found)[name]
        elif _is_real_module(found) and _may_appear(found, name):
            return None
        else:
            try:
                found = getattr(found, name)
            except Exception as error:
                return ("no", "", quote(error))
    return PRESENT


def _try_in_child(module: str, symbol: str) -> Fact:
    top = module.partition(".")[0]
    loaded = sys.modules.get(top)
    if loaded is None and find_spec(top) is None:
        return ("no", "", f"ModuleNotFoundError: No module named {top!r}")
    path = [entry for entry in sys.path if isinstance(entry, str)]
    on_path = PathFinder.find_spec(top, path)
    file = _file_of(loaded)
    if on_path is None and loaded is not None and not file:
        return import_symbol(module, symbol)  # Loaded by means that a child lacks.
    origin = file or (on_path.origin if on_path else None)
    # pytest changes its variable for each test, which would cost a child each.
    variables = frozenset(item for item in os.environ.items() if item[0] != "PYTEST_CURRENT_TEST")
    key = (module, symbol, origin, variables, *path, *_modification_times(origin))
    if key not in _tried:
        _tried[key] = _ask_child(module, symbol, file, path)
    fact = _tried[key]
    if on_path is None and fact[2] == f"ModuleNotFoundError: No module named {top!r}":
        return ("unknown", "", f"only an import hook of this process finds {top}; import it first")
    return fact


def _file_of(module: object) -> str:
    """Where a module was loaded from, if a child can load that too."""
    spec = _namespace(module)["__spec__"] if _is_real_module(module) else None
    origin = getattr(spec, "origin", None)
    return origin if origin and origin.endswith((".py", ".so")) and os.path.isfile(origin) else ""


def _modification_times(origin: str | None) -> list[int]:
    """Of a module's file and, for a package, of the directory that it is installed in."""
    if origin is None or not os.path.exists(origin):
        return []
    site = [os.path.dirname(os.path.dirname(origin))] if "/__init__." in origin else []
    return [os.stat(path).st_mtime_ns for path in (origin, *site)]


def _ask_child(module: str, symbol: str, file: str, path: list[str]) -> Fact:
    setting = os.environ.get("CAPSD_IMPORT_TIMEOUT", "").strip() or str(_DEFAULT_TIMEOUT_SECONDS)
    if not setting.isdecimal() or not 1 <= int(setting) <= _LONGEST_TIMEOUT_SECONDS:
        limits = f"from 1 to {_LONGEST_TIMEOUT_SECONDS}"
        raise ValueError(f"CAPSD_IMPORT_TIMEOUT is {setting!r}; give whole seconds {limits}")
    # In a frozen or embedding program sys.executable is that program, which must not be rerun.
    program = sys.executable or ""
    if getattr(sys, "frozen", False) or "python" not in os.path.basename(program).lower():
        return ("unknown", "", f"there is no Python to try it in; import {module} first")
    flags = {"-E": sys.flags.ignore_environment, "-s": sys.flags.no_user_site}
    flags.update({"-S": sys.flags.no_site, "-B": sys.dont_write_bytecode})
    arguments = [program, *(flag for flag in flags if flags[flag]), _job_facts.__file__]
    arguments += [setting, "symbol", module, symbol, file, *path]

    reader, writer = os.pipe()
    try:
        try:
            pid = _spawn(arguments, writer)
        finally:
            os.close(writer)
        try:
            reply = _read_line(reader, pid, time.monotonic() + int(setting))
        finally:
            ending = _end(pid)
    finally:
        os.close(reader)
    if reply is None:
        return ("unknown", "", f"importing {module} did not finish within {setting} s")
    fields = reply.decode("utf-8", "replace").partition("\n")[0].split("\t")
    if len(fields) != 3 or fields[0] not in ("yes", "no", "unknown"):
        return ("unknown", "", f"the Python that imported {module} {ending} without an answer")
    return (fields[0], fields[1], fields[2])


def _spawn(arguments: list[str], writer: int) -> int:
    """Starts a process group, with no fork of this process and no output of its own."""
    spare = max(writer, RESULT_FD) + 1  # Copying a descriptor onto itself may leave it to close.
    actions: list[tuple[object, ...]] = [
        (os.POSIX_SPAWN_DUP2, writer, spare),
        (os.POSIX_SPAWN_DUP2, spare, RESULT_FD),
        (os.POSIX_SPAWN_CLOSE, spare),
        *((os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)),
    ]
    return os.posix_spawn(
        arguments[0], arguments, dict(os.environ), file_actions=actions, setpgroup=0, setsigmask=()
    )


def _has_ended(pid: int) -> bool:
    try:
        # WNOWAIT keeps the zombie, and with it the group's id, until the group has been killed.
        return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:  # SIGCHLD is ignored, or a handler took it.
        return True


def _read_line(reader: int, pid: int, deadline: float) -> bytes | None:
    """What the child wrote up to a newline or its end; None if the time ran out."""
    poll = select.poll()
    poll.register(reader, select.POLLIN)
    reply = b""
    while b"\n" not in reply and len(reply) < _LONGEST_REPLY:
        if time.monotonic() > deadline:
            return None
        ended = _has_ended(pid)  # A grandchild may hold the pipe open.
        chunk = os.read(reader, _LONGEST_REPLY) if poll.poll(0 if ended else 20) else None
        if ended and not chunk:
            break
        if chunk == b"":
            time.sleep(0.001)
        reply += chunk or b""
    return reply


def _end(pid: int) -> str:
    """Kills the group and tells how the child ended. Never waits for one stuck in a driver."""
    try:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # Is the id still ours?
        os.killpg(pid, _SIGKILL)
        for _ in range(250):
            reaped, status = os.waitpid(pid, os.WNOHANG)
            if reaped and os.WIFSIGNALED(status):
                return f"was killed by signal {os.WTERMSIG(status)}"
            if reaped:
                return f"exited with status {os.WEXITSTATUS(status)}"
            time.sleep(0.001)
    except OSError:
        pass
    return "ended"
