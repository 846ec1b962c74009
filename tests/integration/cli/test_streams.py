"""Standard output as a terminal, a closed pipe, a full disk, or nothing at all."""

import contextlib
import os
import pty
import re
import subprocess
import termios

import pytest
from harness import PATIENCE, program, recording
from integration.cli.outputs import refused, succeeded

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def start(node, arguments, stdout, **variables):
    command = [program("capsctl"), *arguments]
    env = {**node.env, **variables}
    return subprocess.Popen(command, env=env, stdout=stdout, stderr=subprocess.PIPE, text=True)


def on_terminal(node, arguments, columns=0, **variables):
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, columns))
    output = b""
    with start(node, arguments, writer, **variables), open(reader, "rb", buffering=0) as screen:
        os.close(writer)
        with contextlib.suppress(OSError):  # The end of a terminal's output is EIO.
            while chunk := screen.read(4096):
                output += chunk
    return output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("command", [["show"], ["check", "tma"], ["matrix", "tma"]])
def test_colour_is_for_terminals_and_changes_nothing_else(node, command):
    arguments = [*command, "--assume", "sm_90,sm_90"]
    plain = succeeded(node.capsctl(*arguments))
    coloured = on_terminal(node, arguments)
    assert not COLOUR.search(plain) and COLOUR.search(coloured)
    assert COLOUR.sub("", coloured) == plain
    assert on_terminal(node, arguments, NO_COLOR="1") == plain
    assert on_terminal(node, arguments, TERM="dumb") == plain
    assert not COLOUR.search(on_terminal(node, [*arguments, "--json"]))


def test_long_cells_wrap_to_the_terminal(node):
    text = on_terminal(node, ["features"], columns=72, NO_COLOR="1")
    assert max(map(len, text.splitlines())) <= 72
    assert text.split() == succeeded(node.capsctl("features")).split()


def test_a_reader_that_left_does_not_change_the_verdict(node):
    reader, writer = os.pipe()
    os.close(reader)
    with start(node, ["check", "tma", "--assume", "sm_80"], writer) as process:
        os.close(writer)
        assert (process.communicate(timeout=PATIENCE)[1], process.returncode) == ("", 1)


@pytest.mark.parametrize(
    ("redirection", "cause"), [(">/dev/full", "No space"), (">&-", "Bad file")]
)
def test_output_that_was_lost_is_an_error(node, redirection, cause):
    daemon = node.start_daemon("--replay", recording("hopper-8gpu"))

    def redirected(*arguments):
        return node.run(
            "sh", "-c", f'exec "$@" {redirection}', "sh", program("capsctl"), *arguments
        )

    for command in (["check", "tma"], ["export", "nfd"], ["watch"]):
        assert cause in refused(redirected(*command, "--address", daemon.address))
    succeeded(redirected("check", "tma", "--quiet"))


def test_a_non_blocking_pipe_gets_all_of_the_output(node):
    arguments = ["show", "--json", "--assume", ",".join(["sm_90"] * 1000)]
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with start(node, arguments, writer), open(reader) as pipe:
        os.close(writer)
        assert pipe.read() == succeeded(node.capsctl(*arguments))
