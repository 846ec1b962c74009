"""The man pages, the docs page and the completion keep up with --help."""

import re
import shlex

import pytest
from harness import SOURCE_DIR, program, run, tool

CLI = SOURCE_DIR / "client/cli"
PAGES = {"capsctl": "capsctl.1", "capsd": "capsd.8", "capsd-probe": "capsd-probe.1"}


def help_of(name, *command):
    done = run(program(name), *command, "--help")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def listed(text, heading):
    block = re.search(rf"^{heading}:\n((?:  .*\n)+)", text, re.M)
    return re.findall(r"^  (\S+)", block[1], re.M) if block else []


def options(text):
    return set(re.findall(r"^  (?:-\w, ?)?(--[a-z-]+)", text, re.M))


def vocabulary(name):
    """Every command, option and export format."""
    texts = [help_of(name)]
    commands = listed(texts[0], "Commands")
    if name == "capsctl":
        texts += [help_of(name, command) for command in commands]
    words = {*commands, *listed("".join(texts), "Formats"), *options("".join(texts))}
    assert len(words) > 5
    return words


def words_of(text):
    return set(re.findall(r"[\w-]+", text))


@pytest.mark.parametrize("name", PAGES)
def test_the_man_page_names_every_command_and_option_and_no_other(name):
    page = CLI / "man" / PAGES[name]
    done = run(tool("groff"), "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n", page)
    assert (done.returncode, done.stderr) == (0, "")
    assert vocabulary(name) - words_of(done.stdout) == set()
    named = {word for word in words_of(done.stdout) if word.startswith("--")}
    assert named - vocabulary(name) - vocabulary("capsctl") == set()


def test_the_docs_name_every_command_and_option():
    page = (SOURCE_DIR / "docs/command-line.md").read_text()
    assert vocabulary("capsctl") - words_of(page) == set()


def test_the_requirements_and_gates_in_the_examples_exist(node):
    texts = [help_of("capsctl", command) for command in listed(help_of("capsctl"), "Commands")]
    text = "".join([help_of("capsctl"), *texts, (CLI / "man/capsctl.1").read_text()])
    requirements = re.findall(r"capsctl (?:check|matrix) .*?'(.+?)'", text.replace(r"\(aq", "'"))
    assert len(requirements) >= 8
    for requirement in requirements:
        assert node.capsctl("matrix", requirement).stderr == ""
    assert node.capsctl("gates", *re.findall(r"^  capsctl gates (\w+)", text, re.M)).stderr == ""


def complete(node, name, *words):
    """What Tab offers for the last of `words`."""
    line = shlex.join([str(program(name)), *words])
    script = f"""source {CLI}/completion/capsctl.bash
        COMP_WORDS=({line}); COMP_CWORD={len(words)}
        function=$(complete -p {name} | sed -E 's/.*-F (\\w+).*/\\1/')
        $function "${{COMP_WORDS[0]}}" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    done = node.run("bash", "-c", script)
    assert done.stderr == ""
    return set(filter(None, done.stdout.splitlines()))


@pytest.mark.parametrize("name", PAGES)
def test_completion_offers_every_command_and_option(node, name):
    commands = complete(node, name, "")
    offered = commands | complete(node, name, "--")
    for command in commands:
        offered |= complete(node, name, command, "--")
    if name == "capsctl":
        offered |= complete(node, name, "export", "")
    assert offered == vocabulary(name)


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["check", "--at"], {"--at-least"}),
        (["devices", "--at"], set()),
        (["check", "tma", "--runtime", "h"], {"hip"}),
        (["check", "tma and wg"], {"tma and wgmma"}),
        (["--assume", "sm_90,gfx95"], {"sm_90,gfx950"}),
        (["gates", "unsloth.moe_t"], {"unsloth.moe_tma"}),
        (["check", "--snapshot", ""], set()),
        (["export", "nfd", "-o", ""], set()),
    ],
)
def test_completion_knows_values(node, words, offered):
    assert complete(node, "capsctl", *words) == offered
