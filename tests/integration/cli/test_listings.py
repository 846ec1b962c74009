"""show, devices, matrix, features, gates and export."""

import json

import pytest
from harness import recording
from integration.cli.outputs import parsed, refused, succeeded, table


def edited(node, name, change):
    snapshot = json.loads(recording(name).read_text())
    change(snapshot)
    return node.write("edited.json", json.dumps(snapshot))


def test_show_is_the_default_and_has_devices_features_and_libraries(node):
    text = succeeded(node.capsctl("--snapshot", recording("three-vendors")))
    devices = table(text, "DEVICES")
    assert [(row["DEVICES"], row["ARCH"]) for row in devices] == [
        ("0", "sm_90"),
        ("1", "gfx1100"),
        ("2-3", "pvc"),
    ]
    features = {name: rest for name, *rest in (row.values() for row in table(text, "FEATURE"))}
    assert features["tma"] == ["yes", "no", "no"]
    assert features["xmx"] == ["no", "no", "yes"]
    assert "tcgen05" not in features and "tcgen05" in text.split("on no device:")[1]
    assert {row["LIBRARY"]: row["VERSION"] for row in table(text, "LIBRARY")}["nccl"] == "2.28.9"


def test_sixty_four_partitions_are_one_row_unless_one_differs(node):
    text = succeeded(node.capsctl("show", "--snapshot", recording("mi300x-cpx")))
    assert "64 devices on 8 cards" in text
    assert [row["DEVICES"] for row in table(text, "DEVICES")] == ["0-63"]
    assert len(text.splitlines()) < 40

    broken = edited(node, "mi300x-cpx", lambda s: s["devices"][9].update(usable=False, detail="x"))
    text = succeeded(node.capsctl("show", "--all", "--snapshot", broken))
    assert [(row["DEVICES"], row["USABLE"]) for row in table(text, "DEVICES")] == [
        ("0-8, 10-63", "yes"),
        ("9", "no"),
    ]
    assert len(table(text, "DEVICE")) == 64


def test_with_no_gpu_show_says_so_and_where_it_looked(node):
    node.describe("no-gpu", fakes=[])
    text = succeeded(node.capsctl("show", "--probe", "--root", node.root))
    assert text.splitlines()[0].endswith("no GPU")
    backends = table(text, "BACK END")
    assert [row["STATE"] for row in backends] == ["absent"] * 3
    assert all(row["DETAIL"] for row in backends)


def test_a_failed_back_end_is_never_shown_as_no_gpu(node):
    def fail(snapshot):
        snapshot["devices"] = []
        snapshot["backends"][0] = {"name": "cuda", "state": "timed_out", "detail": "cuInit hung"}
        snapshot["config_error"] = "site.gates:3: a typo"

    path = edited(node, "hopper-8gpu", fail)
    text = succeeded(node.capsctl("show", "--snapshot", path))
    assert "there may be one" in text.splitlines()[0] and "site.gates:3: a typo" in text
    assert table(text, "BACK END")[0]["DETAIL"] == "cuInit hung"
    assert parsed(node.capsctl("devices", "--json", "--snapshot", path))["certain"] is False


@pytest.mark.parametrize(
    "command", [["show", "--all"], ["devices"], ["check", "tma"], ["gates"], ["gates", "site"]]
)
def test_a_drivers_text_stays_text(node, command):
    odd = 'H100 "é" %s\x1b[2J\r\nyes:\x07\x9b'

    def spoil(snapshot):
        snapshot["devices"][0].update(name=odd, uuid=odd, detail=odd, usable=False, family=odd)
        snapshot["backends"][0].update(detail=odd, driver_version=odd)
        snapshot["host"]["name"] = odd
        snapshot["gates"] = [{"name": "site", "requirement": "tma", "description": odd}]

    path = edited(node, "hopper-8gpu", spoil)
    text = succeeded(node.capsctl(*command, "--snapshot", path))
    assert 'H100 "é" %s' in text and "\nyes:" not in text
    assert text.replace("\n", "").isprintable()
    result = parsed(node.capsctl(*command, "--json", "--snapshot", path))
    assert command[0] == "check" or json.dumps(odd) in json.dumps(result)


def test_devices_are_in_ordinal_order(node):
    def devices(*flags, mask):
        env = {"CUDA_VISIBLE_DEVICES": mask}
        return node.capsctl("devices", "--snapshot", recording("mixed"), *flags, env=env)

    text = succeeded(devices(mask="2,0"))
    assert [(row["DEVICE"], row["ARCH"]) for row in table(text, "DEVICE")] == [
        ("0", "sm_75"),
        ("1", "sm_90"),
    ]
    assert "runtime: cuda, under CUDA_VISIBLE_DEVICES=2,0" in text
    result = parsed(devices("--json", mask="2,0"))
    assert result["runtime"] == "cuda" and result["certain"]
    assert [(one["ordinal"], one["node_index"]) for one in result["devices"]] == [(0, 0), (1, 2)]
    assert parsed(devices("--json", mask=""))["devices"] == []
    assert len(parsed(devices("--json", "--node", mask=""))["devices"]) == 3


def test_mig_instances_of_unknown_order_get_no_ordinal(node):
    result = parsed(node.capsctl("devices", "--json", "--snapshot", recording("hopper-mig")))
    assert not result["certain"] and result["note"]
    assert result["candidates"] and not any("ordinal" in one for one in result["candidates"])


def test_matrix_covers_the_catalog_with_no_daemon_and_no_probe(node):
    node.env["CAPSD_PROBE"] = str(node.directory / "missing")
    rows = table(succeeded(node.capsctl("matrix", "wgmma or mfma and memory >= 1GiB")), "ARCH")
    verdicts = {row["ARCH"]: row["VERDICT"] for row in rows}
    assert [verdicts[arch] for arch in ("sm_90", "sm_120", "gfx942", "pvc")] == [
        *("yes", "no", "unknown", "no")
    ]
    chips = parsed(node.capsctl("matrix", "wgmma", "--json", "--assume", "sm_130"))["architectures"]
    assert [chip["arch"] for chip in chips] == [*verdicts, "sm_130"]
    assert [chip["arch"] for chip in chips if chip["verdict"] == "yes"] == ["sm_90"]


def test_matrix_looks_up_job_facts_only_when_given_a_python(node):
    def on_hopper(*flags):
        done = node.capsctl("matrix", 'wgmma and env("FAST")', "--json", *flags, env={"FAST": "1"})
        return next(c["verdict"] for c in parsed(done)["architectures"] if c["arch"] == "sm_90")

    assert on_hopper() == "unknown"
    assert on_hopper("--python", "python3") == "yes"


def test_every_word_that_features_lists_is_in_the_language(node):
    words = parsed(node.capsctl("features", "--json", "--assume", "gfx942"))
    features = {feature["name"]: feature for feature in words["features"]}
    assert (features["mfma"]["verdict"], features["tma"]["verdict"]) == ("yes", "no")
    assert features["wgmma"]["architectures"] == ["sm_90"]
    terms = [*features, *(fact["example"] for fact in words["facts"])]
    terms += [f'node_library("{name}")' for name in words["libraries"]]
    succeeded(node.capsctl("matrix", " or ".join(terms)))
    rows = table(succeeded(node.capsctl("features")), "FEATURE")
    assert {row["FEATURE"]: row["MEANING"] for row in rows} == {
        name: feature["meaning"] for name, feature in features.items()
    }


def test_gates_lists_every_layer(node):
    node.write("etc/gates.d/site.gates", "# The fast queue.\nsite.fast = tma\n")
    own = node.write("own.gates", "mine = wgmma\n")
    daemon = node.start_daemon("--replay", recording("pvc"))
    for flags in ([], ["--address", daemon.address], ["--assume", "pvc"]):
        rows = table(succeeded(node.capsctl("gates", "--gates", own, *flags)), "GATE")
        meanings = {row["GATE"]: row["MEANING"] for row in rows}
        assert meanings["site.fast"].startswith("The fast queue") and meanings["mine"] == "wgmma"
        assert "unsloth.moe_tma" in meanings
    assert "did you mean 'site.fast'" in refused(node.capsctl("gates", "site.fats"))


def test_printed_gates_are_a_gates_file(node):
    def requirements(*flags):
        gates = parsed(node.capsctl("gates", "--json", *flags))["gates"]
        return {gate["name"]: (gate["requirement"].split(), gate["file"]) for gate in gates}

    built_in = requirements()
    copy = node.write("copy.gates", succeeded(node.capsctl("gates", *built_in)))
    assert requirements("--gates", copy) == {
        name: (words, str(copy)) for name, (words, _) in built_in.items()
    }


def test_export_writes_to_stdout_or_replaces_a_file(node):
    source = ["--snapshot", recording("hopper-8gpu"), "--gates", node.write("g.gates", "g = tma")]
    labels = succeeded(node.capsctl("export", "NFD", *source))
    assert "capsd.feature.node.kubernetes.io/feature.tma=true" in labels and ".g=true" in labels
    path = node.write("labels", "old")
    assert succeeded(node.capsctl("export", "nfd", "-o", path, *source)) == ""
    assert path.read_text() == labels
    assert "expiry" in succeeded(node.capsctl("export", "nfd", "--expiry", "60", *source))
    assert "NodeName=n7 " in succeeded(
        node.capsctl("export", "slurm", "--node-name", "n7", *source)
    )

    refused(node.capsctl("export", "nfd", "-o", path, "--snapshot", node.write("bad.json", "{")))
    assert path.read_text() == labels
    assert "not a regular file" in refused(
        node.capsctl("export", "nfd", "-o", node.directory, *source)
    )
