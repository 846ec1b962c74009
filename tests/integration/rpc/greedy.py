"""Clients that misbehave, each as a process of its own: greedy.py HABIT ADDRESS."""

import os
import signal
import sys

from integration.rpc.reflected import Client, connect, describe


def open_clients(address, count):
    service = describe(connect(address))
    return [Client(connect(address), service) for _ in range(count)]


def stop_reading():
    print("ready", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)


def costly_checks(address):
    """Queues much work, and prints how much of it is undone when its input ends."""
    gates = [{"name": "wide", "requirement": " and ".join(["tma"] * 2000)}]
    gates += [{"name": f"g{i}", "requirement": 'gate("wide")'} for i in range(600)]
    clients = open_clients(address, 10)
    calls = [
        client.Check.future(requirement=f'gate("g0") and compute_units > {i}', gates=gates)
        for client in clients
        for i in range(100)
    ]
    for client in clients:  # Once this is answered, its checks have been sent.
        client.GetSnapshot()
    print("ready", flush=True)
    sys.stdin.read()
    print(sum(not call.done() for call in calls), flush=True)


def deaf_watchers(address):
    watches = [client.Watch(timeout=None) for client in open_clients(address, 250)]
    for watch in watches:
        next(watch)
    stop_reading()


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
    os._exit(0)
