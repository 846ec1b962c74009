"""capsctl check over several daemons, each replaying another machine."""

import contextlib
import socket
import sys

import pytest
from harness import Node, recording
from integration.cli.outputs import parsed, refused, succeeded, table
from integration.rpc.test_tls import pki, serve  # noqa: F401


@pytest.fixture(scope="module")
def cluster():
    with contextlib.ExitStack() as nodes:
        yield {
            name: nodes.enter_context(Node()).start_daemon("--replay", recording(name)).address
            for name in ("gfx1100", "hopper-8gpu", "pvc", "mixed")
        }


def flags(*addresses):
    return [word for address in addresses for word in ("--address", address)]


def test_it_says_which_qualify_and_why_the_others_do_not(node, cluster):
    down = f"unix:{node.directory}/down.sock"
    text = succeeded(node.capsctl("check", "tma", *flags(down, *cluster.values())), 1)
    rows = {row["NODE"]: row for row in table(text, "NODE")}
    assert list(rows)[0] == cluster["hopper-8gpu"]
    assert [rows[address]["VERDICT"] for address in cluster.values()] == ["no", "yes", "no", "no"]
    assert "gfx1100" in rows[cluster["gfx1100"]]["WHY"] and "tma" in rows[cluster["gfx1100"]]["WHY"]
    assert "sm_75" in rows[cluster["mixed"]]["WHY"]
    assert rows[down]["VERDICT"] == "unknown" and "no capsd" in rows[down]["WHY"]
    assert "1 of 5 nodes qualify, 1 unknown" in text


def test_the_status_is_yes_only_if_every_node_says_yes(node, cluster):
    both = flags(cluster["hopper-8gpu"], cluster["mixed"])
    assert succeeded(node.capsctl("check", "tma", "--any", "-q", *both)) == ""
    assert succeeded(node.capsctl("check", "tma", "-q", *both), 1) == ""
    down = flags(f"unix:{node.directory}/down.sock")
    result = parsed(node.capsctl("check", "tma", "--any", "--json", *both, *down), 3)
    assert [entry["verdict"] for entry in result["nodes"]] == ["yes", "yes", "unknown"]
    assert (
        result["nodes"][0]["source"]["kind"] == "grpc" and "no capsd" in result["nodes"][2]["error"]
    )


def test_a_silent_node_is_unknown_at_the_deadline(node):
    with contextlib.ExitStack() as servers:
        paths = [f"{node.directory}/silent{i}.sock" for i in range(5)]
        for path in paths:
            server = servers.enter_context(socket.socket(socket.AF_UNIX))
            server.bind(path)
            server.listen()
        addresses = flags(*(f"unix:{path}" for path in paths))
        done = node.capsctl("check", "tma", "--timeout", "0.2", "--parallel", "2", *addresses)
    assert succeeded(done, 3).count("did not answer within 200 ms") == 5


def test_a_typo_is_an_error_but_a_gate_that_one_node_lacks_is_unknown(make_node, cluster):
    node = make_node()
    assert "did you mean" in refused(node.capsctl("check", "tmaa", *flags(*cluster.values())))
    node.write("etc/gates.d/site.gates", "site.fast = tma\n")
    own = node.start_daemon("--replay", recording("hopper-8gpu")).address
    done = node.capsctl("check", 'gate("site.fast")', "--json", *flags(own, cluster["pvc"]))
    assert [entry["verdict"] for entry in parsed(done, 3)["nodes"]] == ["yes", "unknown"]


def test_python_is_asked_once_for_all_nodes(node, cluster):
    script = f'#!/bin/sh\necho run >> {node.directory}/runs\nexec {sys.executable} "$@"\n'
    python = node.write("python", script)
    python.chmod(0o755)
    done = node.capsctl("check", 'package("pytest")', "--python", python, *flags(*cluster.values()))
    assert "4 of 4 nodes qualify" in succeeded(done)
    assert (node.directory / "runs").read_text() == "run\n"


@pytest.mark.parametrize(
    ("layout", "encoding"),
    [
        ("{0}\n{1}\n", "utf-8"),
        ("{0}\r\n{1}", "utf-8-sig"),
        ("{0}\r\n{1}\r\n", "utf-16"),
        ("{0}\r{1}\r", "utf-8"),
        ("# Rack 4\n\n  {0}  # spare\n\t{1}\u00a0\n{1}\n\n", "utf-8"),
        ('"{0}", "{1}";\n', "utf-8"),
    ],
)
def test_an_address_file_is_read_as_people_save_it(node, cluster, layout, encoding):
    text = layout.format(cluster["pvc"], cluster["hopper-8gpu"])
    path = node.write("nodes.txt", text.encode(encoding))
    done = node.capsctl("check", "tma", "--address-file", path, "--qualifying")
    assert succeeded(done, 1) == cluster["hopper-8gpu"] + "\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("unix:/a\nnode17\n", "nodes.txt:2: 'node17' is not an address"),
        ("# nothing yet\n", "no address in it"),
        ("".join(f"unix:/{i}\n" for i in range(16385)), "the most in one check is 16384"),
    ],
    ids=["no port", "empty", "too many"],
)
def test_a_bad_address_file_is_refused_before_anyone_is_asked(node, text, cause):
    path = node.write("nodes.txt", text.replace("unix:/", f"unix:{node.directory}/"))
    assert cause in refused(node.capsctl("check", "tma", "--address-file", path))


def test_a_tcp_address_needs_tls_and_means_the_whole_node(node, cluster, pki):  # noqa: F811
    address = serve(node, pki)
    assert "mutual TLS" in refused(node.capsctl("check", "tma", "--address", address))
    tls = ["--tls-ca", pki["ca"].certificate, "--tls-server-name", "node.test"]
    tls += ["--tls-cert", pki["client"].certificate, "--tls-key", pki["client"].key]

    def masked(*arguments):
        return node.capsctl(
            *arguments, "--address", address, *tls, env={"CUDA_VISIBLE_DEVICES": ""}
        )

    assert "devices 0-7" in succeeded(masked("check", "tma"))
    assert len(parsed(masked("devices", "--json"))["devices"]) == 8
    result = parsed(masked("check", "tma", "--json", *flags(cluster["hopper-8gpu"])), 1)
    assert [entry["verdict"] for entry in result["nodes"]] == ["no", "yes"]
    assert "unix:" in refused(masked("verify"))
