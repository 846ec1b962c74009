"""capsd's view beside the real driver's, for generated values of CUDA_VISIBLE_DEVICES."""

import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DRIVER = Path(__file__).with_name("driver.py")
MASKS = 300

INDICES = ["0", "0", "0", "1", "2", "7", "-1", "-0", "+0", "00", "08", "010", "0x0", "0x1", "0.5"]
INDICES += ["0gpu", "0;0", "0 0", "0e1", "- 0", "+-0", "4294967296", "-4294967296", "4294967295"]
INDICES += ["18446744073709551616", "18446744069414584320", "-18446744073709551616"]
WORDS = ["", "all", "none", "NoDevFiles", "junk", '"0"', "GPU", "GPU-", "MIG-", "GPU-deadbeef"]


def uuid_item(rng, uuid):
    digits = rng.choice([uuid, uuid, uuid.upper(), uuid.replace("-", ""), uuid.replace("-", "--")])
    if rng.random() < 0.5:
        digits = digits[: rng.randint(1, len(digits))]
    prefix = rng.choice(["GPU-"] * 8 + ["MIG-", "MIG-", "gpu-", "GPU--", "MIG-GPU-", "GPU", ""])
    return prefix + digits + rng.choice([""] * 8 + ["f", "z", "-", "/0/0", ";0"])


def item(rng, uuids):
    kind = rng.random()
    if kind < 0.45:
        text = rng.choice(INDICES)
    else:
        text = uuid_item(rng, rng.choice(uuids)) if kind < 0.9 else rng.choice(WORDS)
    return rng.choice([""] * 10 + [" ", "\t"]) + text + rng.choice([""] * 10 + [" "])


def environments(uuids):
    rng = random.Random(1)
    masks = set()
    while len(masks) < MASKS:
        masks.add(",".join(item(rng, uuids) for _ in range(rng.choice([1, 1, 2, 2, 3]))))
    orders = ["PCI_BUS_ID", "FASTEST_FIRST", "pci_bus_id", "", "PCI_BUS_ID ", "junk"]
    return [{"CUDA_VISIBLE_DEVICES": mask} for mask in sorted(masks)] + [
        {"CUDA_DEVICE_ORDER": order} for order in orders
    ]


def test_the_view_equals_the_drivers(node, gpu_uuids):
    cases = environments(gpu_uuids)

    def drivers(env):
        return json.loads(node.run(sys.executable, "-S", DRIVER, "devices", env=env).stdout)

    def ours(env):
        listed = json.loads(node.capsctl("devices", "--json", env=env).stdout)
        return [device["uuid"][4:] for device in listed["devices"]]

    with ThreadPoolExecutor(8) as pool:
        expected = list(pool.map(drivers, cases))
        without_daemon = list(pool.map(ours, cases))
        node.start_daemon()
        node.env["CAPSD_FALLBACK"] = "off"
        with_daemon = list(pool.map(ours, cases))

    wrong = [
        f"{env}: the driver gave {driver}, capsd {probed} alone and {published} with the daemon"
        for env, driver, probed, published in zip(cases, expected, without_daemon, with_daemon)
        if not driver["uuids"] == probed == published
    ]
    statuses = [driver["status"] for driver in expected]
    print({f"cuInit {status}": statuses.count(status) for status in set(statuses)})
    assert not wrong, "\n".join(wrong)
    assert 0 < statuses.count(0) < len(cases)
