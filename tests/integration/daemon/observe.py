"""What the daemon's tests share: a described node, and ways to see what the daemon does on it."""

import contextlib
import functools
import signal
from pathlib import Path

import grpc
from harness import PATIENCE, Node, program
from harness.daemon import is_settled

YES, NO, ERROR, UNKNOWN = range(4)
FAKES = ["cuda", "nvml", "hip", "intel"]


def configure(node, **keys):
    keys = {"check_interval": "50ms", **keys}
    node.write("etc/capsd.conf", "".join(f"{key} = {value}\n" for key, value in keys.items()))


def start(node, machine, *arguments, config=None, **options):
    configure(node, **(config or {}))
    node.describe(machine, FAKES)
    return node.start_daemon(*arguments, **options)


def with_nvidia(base="three-vendors", **section):
    return {"extends": base, "nvidia": section}


def with_faults(**faults):
    return with_nvidia(faults=faults)


@contextlib.contextmanager
def paused(daemon):
    """Whatever happens inside is one change to the daemon, however slow this machine is."""
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def change(node, daemon, machine):
    """Changes the machine, and returns the snapshot that follows."""
    before = daemon.snapshot()["generation"]
    with paused(daemon):
        node.describe(machine)
    return next_settled(daemon, before)


def next_settled(daemon, generation):
    daemon.wait_for_snapshot(
        lambda s: s["generation"] != generation and is_settled(s), "a new snapshot"
    )
    pass_checks(daemon)
    return daemon.wait_for_snapshot(is_settled, "the probes' end")


def pass_checks(daemon, count=3):
    """Waits until the daemon has looked at the node again: each look renews the lease."""
    times = set()

    def enough():
        times.add(daemon.snapshot_path.stat().st_mtime_ns)
        return len(times) > count

    daemon.wait_until(enough, "renewals of the lease")


def backend(snapshot, name):
    return next(each for each in snapshot["backends"] if each["name"] == name)


def states(snapshot):
    return [each["state"] for each in snapshot["backends"]]


def wait_for_states(daemon, *wanted):
    return daemon.wait_for_snapshot(lambda s: states(s) == list(wanted), f"the states {wanted}")


def devices(snapshot, vendor):
    return [each for each in snapshot.get("devices", []) if each["vendor"] == vendor]


@functools.cache
def ze_inits_in_one_probe():
    """Level Zero's loader initialises a driver more than once."""
    with Node() as node:
        node.describe("pvc", ["intel"])
        node.run(program("capsd-probe"), "level_zero", "--root", node.root)
        return node.inits("zeInit")


def inits(node):
    """How often the cuda, hip and level_zero probes have started their drivers."""
    intel = node.inits("zeInit") / ze_inits_in_one_probe()
    return [node.inits("cuInit"), node.inits("hipInit"), intel]


def ask(node, daemon, requirement, *arguments, env=None):
    """The verdict, which gRPC and the published file must agree on."""
    env = {"CAPSD_FALLBACK": "off", **(env or {})}
    remote = node.capsctl("check", requirement, *arguments, "--address", daemon.address, env=env)
    local = node.capsctl("check", requirement, *arguments, env=env)
    assert remote.returncode == local.returncode, (remote, local)
    return local.returncode


def call(channel, method, request=b""):
    """A future of the reply's bytes."""
    stub = channel.unary_unary(f"/capsd.v1.CapabilityService/{method}")
    return stub.future(request, timeout=PATIENCE)


def says_yes(channel, requirement):
    request = bytes([0x0A, len(requirement)]) + requirement.encode()
    return call(channel, "Check", request).result().startswith(b"\x08\x01")


def connect(address):
    options = [("grpc.default_authority", "localhost"), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.insecure_channel(address, options)


def processes():
    """The id, state, parent and group of every process."""
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            state, parent, group = path.read_bytes().rsplit(b")", 1)[1].split()[:3]
            yield int(path.parent.name), state.decode(), int(parent), int(group)


def children(daemon):
    return [pid for pid, _, parent, _ in processes() if parent == daemon.pid]


def living_members(group_id):
    return [pid for pid, state, _, group in processes() if group == group_id and state != "Z"]


def cuda_probe(daemon, members=1):
    """The id of the daemon's cuda probe, once that many processes live in its group."""

    def find():
        for pid in children(daemon):
            with contextlib.suppress(OSError):
                is_cuda = b"\0cuda\0" in Path(f"/proc/{pid}/cmdline").read_bytes()
                if is_cuda and len(living_members(pid)) == members:
                    return pid
        return None

    return daemon.wait_until(find, "the cuda probe")


def held_probe(node, daemon):
    """The id of the cuda probe, once it is inside cuInit and the others have finished."""
    wait_for_states(daemon, "probing", "ok", "ok")
    daemon.wait_for_snapshot(lambda s: s["library_scan"]["state"] == "ok", "the libraries")
    daemon.wait_until(lambda: node.inits("cuInit"), "cuInit")
    return cuda_probe(daemon)
