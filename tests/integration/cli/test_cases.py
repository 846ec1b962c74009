"""The table of right answers, by every route that capsctl has to one."""

import csv
import json
import sys

import pytest
from harness import reference_data
from integration.cli.outputs import STATUS, succeeded


def install(node, packages):
    """A Python that has these distributions and no others."""
    node.write(
        "python", f'#!/bin/sh\nPYTHONPATH={node.directory}/site exec {sys.executable} -S "$@"\n'
    )
    (node.directory / "python").chmod(0o755)
    for name, version in (package.split("=") for package in packages.split()):
        folder = f"{name.replace('-', '_')}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        node.write(f"site/{folder}/METADATA", metadata)
    return node.directory / "python"


def source_flags(node, route, assumed):
    if route == "assume":
        return ["--assume", assumed]
    path = node.write("node.json", succeeded(node.capsctl("show", "--json", "--assume", assumed)))
    if route == "snapshot":
        return ["--snapshot", path]
    daemon = node.start_daemon("--replay", path)
    return ["--address", daemon.address] if route == "grpc" else []


@pytest.mark.parametrize("route", ["assume", "snapshot", "published", "grpc"])
def test_every_reference_case_gives_its_verdict(make_node, route):
    with reference_data("cases.tsv").open(newline="") as file:
        cases = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert cases
    wrong = []
    for case in cases:
        node = make_node()
        flags = [
            *source_flags(node, route, case["assume"]),
            "--python",
            install(node, case["packages"]),
        ]
        variables = dict(item.split("=", 1) for item in case["environment"].split())
        done = node.capsctl("check", case["requirement"], "--json", *flags, env=variables)
        verdict = json.loads(done.stdout)["verdict"] if done.stdout else "error"
        if (verdict, done.returncode) != (case["verdict"], STATUS[case["verdict"]]):
            wrong.append(f"{case}\n{done.stdout}{done.stderr}")
        for daemon in node.daemons:
            daemon.stop()
    assert not wrong, "\n".join(wrong)


def test_packages_come_from_the_named_python_or_else_from_path(node):
    python = install(node, "triton=3.4.0")
    requirement = ["check", 'package("triton") >= 3.4', "--assume", "sm_90"]
    assert "3.4.0" in succeeded(node.capsctl(*requirement, "--python", python))
    node.write("bin/python3", python.read_bytes()).chmod(0o755)
    assert "3.4.0" in succeeded(node.capsctl(*requirement, env={"PATH": f"{node.directory}/bin"}))
    assert "python3" in succeeded(node.capsctl(*requirement, env={"PATH": str(node.root)}), 3)
