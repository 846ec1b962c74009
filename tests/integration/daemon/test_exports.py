"""The NFD and Prometheus files that the daemon keeps current."""

import re
from datetime import datetime, timezone

from harness import recording
from observe import change, configure, pass_checks, paused, start, wait_for_states, with_nvidia

TMA = "capsd.feature.node.kubernetes.io/feature.tma=true"


def expiry(path):
    text = re.match(r"# \+expiry-time=(\S+)Z", path.read_text())[1]
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc)


def without_comments(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


def test_both_files_are_there_when_ready_and_follow_the_node(node):
    labels, metrics = node.directory / "labels", node.directory / "capsd.prom"
    daemon = start(node, "hopper-1gpu", config={"nfd_file": labels, "prometheus_file": metrics})
    assert TMA in labels.read_text()
    assert without_comments(labels.read_text()) == without_comments(
        node.capsctl("export", "nfd").stdout
    )
    assert "sm_90" in metrics.read_text()
    change(node, daemon, "gfx1100")
    assert TMA not in labels.read_text()
    assert "gfx1100" in metrics.read_text()


def test_the_expiry_is_renewed_and_outlasts_a_stop(node):
    labels = node.directory / "labels"
    configure(node, nfd_file=labels, export_expiry=3)
    daemon = node.start_daemon("--replay", recording("hopper-8gpu"))
    first = expiry(labels)
    daemon.wait_until(lambda: expiry(labels) > first, "a later expiry")
    daemon.stop()
    assert TMA in labels.read_text()


def test_labels_wait_for_a_probe_but_not_for_ever(node):
    labels = node.directory / "labels"
    daemon = start(node, "hopper-1gpu", config={"nfd_file": labels})
    with paused(daemon):
        hung = {"cuInit": {"hang": True}}
        node.describe(with_nvidia("hopper-1gpu", driver_version="590.44", faults=hung))
    wait_for_states(daemon, "probing", "absent", "absent")
    assert TMA in labels.read_text()
    daemon.wait_until(lambda: TMA not in labels.read_text(), "the label's removal")
    wait_for_states(daemon, "probing", "absent", "absent")


def test_a_missing_directory_is_logged_once_and_tried_again(node):
    labels = node.directory / "features.d/capsd"
    configure(node, nfd_file=labels)
    daemon = node.start_daemon("--replay", recording("hopper-8gpu"))
    pass_checks(daemon)
    assert daemon.log().count(f"nfd: cannot write {labels}") == 1
    labels.parent.mkdir()
    daemon.wait_until(labels.exists, "the file")


def test_a_file_that_the_config_no_longer_names_is_removed(node):
    old, new = node.directory / "old", node.directory / "new"
    configure(node, nfd_file=old)
    daemon = node.start_daemon("--replay", recording("hopper-8gpu"))
    configure(node, nfd_file=new)
    daemon.reload()
    assert not old.exists()
    assert TMA in new.read_text()
