"""What the catalog claims, and what an assembler shows."""

from __future__ import annotations

import enum
from dataclasses import dataclass


class CheckError(Exception):
    """Bad input, or a tool that does not work."""


@dataclass(frozen=True)
class Claim:
    present: bool
    source: str
    place: str  # file:line


class Support(enum.IntEnum):
    """Ordered so that the best of a feature's instructions decides."""

    ABSENT = 0  # Rejected for this chip, or emulated.
    UNTOLD = 1
    ACCEPTED = 2  # It assembles, and no disassembler could show how.
    NATIVE = 3


@dataclass(frozen=True)
class Evidence:
    support: Support
    detail: str


# By feature.
Claims = dict[str, Claim]
Findings = dict[str, Evidence]


def record(findings: Findings, features: str, evidence: Evidence) -> None:
    """Adds one instruction's evidence for each of the space-separated features."""
    for feature in features.split():
        if feature not in findings or evidence.support > findings[feature].support:
            findings[feature] = evidence
