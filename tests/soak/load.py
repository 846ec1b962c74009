"""One process of the soak's clients, and the right answers for the machine hopper-8gpu."""

import asyncio
import collections
import dataclasses
import random

import grpc
from integration.rpc.reflected import NO, OPTIONS, UNKNOWN, YES, Client, connect, describe

GPUS, COMPUTE_UNITS = 8, 132
Question = collections.namedtuple("Question", "fields truth")


def make_question(rng):
    """Half are asked again and again, and half are new, so both kept and fresh replies are seen."""
    if rng.random() < 0.5:
        text, holds = rng.choice([("tma and wgmma", True), ("tcgen05", False), ("mfma", False)])
        return Question({"requirement": text}, YES if holds else NO)
    units, needed = rng.randrange(2 * COMPUTE_UNITS), rng.randint(1, GPUS)
    visible = rng.sample(range(GPUS), rng.randint(0, GPUS))
    fields = {
        "requirement": f"tma and compute_units >= {units}",
        "at_least": needed,
        "job": {"environment": {"CUDA_VISIBLE_DEVICES": ",".join(map(str, visible))}},
    }
    return Question(fields, YES if units <= COMPUTE_UNITS and needed <= len(visible) else NO)


@dataclasses.dataclass
class Tally:
    """An answer is right if it is the truth, or unknown from a snapshot whose probe was not ok."""

    probe_ok: dict = dataclasses.field(default_factory=dict)  # By generation.
    unknowns: collections.Counter = dataclasses.field(default_factory=collections.Counter)
    wrong: list = dataclasses.field(default_factory=list)
    queries: int = 0

    def add_check(self, question, verdict, generation):
        if verdict == UNKNOWN:
            self.unknowns[generation] += 1
        elif verdict != question.truth:
            self.wrong.append(f"generation {generation} gave {verdict} to {question}")

    def add_snapshot(self, snapshot):
        ok = any(each.name == "cuda" and each.state == "ok" for each in snapshot.backends)
        self.probe_ok[snapshot.generation] = ok
        found = [(each.arch, each.compute_units) for each in snapshot.devices]
        if ok and found != [("sm_90", COMPUTE_UNITS)] * GPUS:
            self.wrong.append(f"generation {snapshot.generation} lists {found}")

    def merge(self, other):
        self.probe_ok.update(other.probe_ok)
        self.unknowns.update(other.unknowns)
        self.wrong += other.wrong
        self.queries += other.queries

    def wrong_answers(self):
        return self.wrong + [
            f"generation {generation} said unknown {count} times; its probe is not known to be bad"
            for generation, count in self.unknowns.items()
            if self.probe_ok.get(generation, True)
        ]


async def run_client(address, service, seed, queries, tally, progress):
    rng = random.Random(seed)
    latest = 0
    while queries > 0:
        # A client leaves now and then, with a watch open, and comes back.
        stay = min(queries, rng.randint(50, 500))
        async with grpc.aio.insecure_channel(address, OPTIONS) as channel:
            client = Client(channel, service)
            watch = client.Watch(timeout=None) if rng.random() < 0.1 else None
            for _ in range(stay):
                if rng.random() < 0.1:
                    reply = await client.GetSnapshot()
                    tally.add_snapshot(reply)
                else:
                    question = make_question(rng)
                    reply = await client.Check(**question.fields)
                    tally.add_check(question, reply.verdict, reply.generation)
                if reply.generation < latest:
                    tally.wrong.append(f"generation {reply.generation} came after {latest}")
                latest = reply.generation
                tally.queries += 1
                progress.value = tally.queries
            if watch is not None:
                tally.add_snapshot(await watch.read())
        queries -= stay


def run_clients(address, seeds, queries_each, progress, results):
    async def run_all():
        await asyncio.gather(
            *(run_client(address, service, seed, queries_each, tally, progress) for seed in seeds)
        )

    tally = Tally()
    try:
        with connect(address) as channel:
            service = describe(channel)
        asyncio.run(run_all())
    except Exception as error:
        tally.wrong.append(f"a client failed: {error!r}")
    results.put(tally)
