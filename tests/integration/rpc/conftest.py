import resource

import pytest
from harness import cannot_run, recording
from integration.rpc.reflected import Client, connect


@pytest.fixture
def daemon(node):
    """Replays eight Hopper GPUs."""
    return node.start_daemon("--replay", recording("hopper-8gpu"))


@pytest.fixture
def client(daemon):
    with Client(connect(daemon.address)) as client:
        yield client


@pytest.fixture
def many_descriptors():
    """Enough for the daemon's full limits, and for a test to reach them."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 16384:
        cannot_run("the hard limit on descriptors is below 16384")
    resource.setrlimit(resource.RLIMIT_NOFILE, (16384, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
