"""One line of the results, and how it stands against its targets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# faster: the peer's figure over capsd's is at least the target.
# within: capsd's cost over the peer's is at most the target.
# under:  capsd's own figure is at most the target.
Kind = Literal["faster", "within", "under"]


@dataclass
class Row:
    key: str
    work: str
    beside: str
    kind: Kind
    must: float | None = None
    aim: float | None = None
    unit: str = "s"  # "s", "calls/s", "bytes", "%" or "count".
    capsd: float | None = None
    peer: float | None = None
    skipped: str = ""  # Why there is no figure.

    def score(self) -> float | None:
        """The number that the targets apply to."""
        if self.kind == "under" or self.capsd is None or self.peer is None:
            return self.capsd
        cost = self.peer / self.capsd if self.unit == "calls/s" else self.capsd / self.peer
        return 1 / cost if self.kind == "faster" else cost

    def result(self) -> str:
        score = self.score()
        if score is None:
            return "skipped"
        for target, word in ((self.aim, "aim met"), (self.must, "met")):
            if target is not None and (
                score >= target if self.kind == "faster" else score <= target
            ):
                return word
        return "" if self.must is None else "MISSED"


def _digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def figure(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "s":
        scales = ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"))
        size, name = next((scale for scale in scales if value >= scale[0]), (1e-9, "ns"))
        return f"{_digits(value / size)} {name}"
    if unit == "bytes":
        return f"{_digits(value / 2**20)} MiB"
    return _digits(value) + {"calls/s": "/s", "%": "%", "count": ""}[unit]


def ratio(row: Row) -> str:
    score = row.score()
    if score is None or row.kind == "under":
        return ""
    return f"{_digits(score)}x" + (" faster" if row.kind == "faster" else "")


def target(row: Row, value: float | None) -> str:
    if value is None:
        return ""
    if row.kind == "under":
        return f"<= {figure(value, row.unit)}"
    return f"{'>=' if row.kind == 'faster' else '<='} {value:,g}"
