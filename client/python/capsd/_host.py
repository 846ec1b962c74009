"""Answers libcapsd's wanted facts for this interpreter. A view calls `look_up`."""

import os
import sys

from . import _VERDICTS, _Checker, _native, _search_path
from ._job_facts import Fact, find_package, found_elsewhere, is_archive, only_plain_directories

_CODES: "dict[str, int]" = {verdict: code for code, verdict in _VERDICTS.items()}


def own_program() -> str:
    """In a frozen or embedding program sys.executable is that program, which must not be rerun."""
    program = sys.executable or ""
    is_python = "python" in os.path.basename(program).lower() and not getattr(sys, "frozen", False)
    return program if is_python else ""


def normalize(name: str) -> str:
    """A distribution's name as packaging tools compare it."""
    return "-".join(filter(None, name.lower().replace("_", "-").replace(".", "-").split("-")))


def find_in_library(kind: str, *keys: str, archives: bool = True) -> Fact:
    """Has libcapsd look a fact up, with this interpreter's program, flags and path of now."""
    flags = {"-E": sys.flags.ignore_environment, "-s": sys.flags.no_user_site}
    flags.update({"-S": sys.flags.no_site, "-B": sys.dont_write_bytecode})
    options = [f"python_flag={flag}" for flag in flags if flags[flag]]
    options += [
        f"python_path={entry}" for entry in _search_path() if archives or not is_archive(entry)
    ]
    if program := own_program():
        options.append(f"python={program}")
    present, payload, detail = _native.find_fact(
        kind, tuple(map(os.fsencode, keys)), tuple(map(os.fsencode, options))
    )
    return (
        _VERDICTS[present],
        payload.decode("utf-8", "surrogateescape"),
        detail.decode("utf-8", "replace"),
    )


def find_fact(kind: str, *keys: str) -> Fact:
    """Only the kinds that need the running interpreter are named here."""
    if kind == "package" and not only_plain_directories():
        return find_package(*keys)
    if kind in ("symbol", "parameter"):
        from ._symbols import find_symbol

        return find_symbol(*keys)
    # Which library is loaded can depend on many distributions.
    for name in found_elsewhere():
        if kind == "library" or "/" not in keys[0] and normalize(name) in ("*", keys[0]):
            where = "in an archive, or by a finder of its own, where capsd cannot read it"
            return ("unknown", "", f"Python finds {'a package' if name == '*' else name} {where}")
    return find_in_library(kind, *keys, archives=False)


def find_for(view: "_Checker | None", kind: str, *keys: str) -> Fact:
    """As the view's machine has it. A view whose answers are remembered learns what it rests on."""
    if view is not None and view._machine is not None:
        return view._machine.find_fact(kind, *keys)
    if view is not None and view._conditions is not None:
        from ._watch import watch_fact

        view._conditions += watch_fact(view._handle, kind, *keys)
    return find_fact(kind, *keys)


def look_up(view: _Checker, kind: str, keys: "list[str]") -> "tuple[int, bytes, bytes]":
    present, payload, detail = find_for(view, kind, *keys)
    payload_bytes = payload.encode("utf-8", "surrogateescape")
    return _CODES[present], payload_bytes, detail.encode("utf-8", "replace")
