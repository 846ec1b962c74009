"""Compares claims with evidence, and says what agreed, what did not and what went unchecked."""

from __future__ import annotations

from collections import defaultdict

from .amd import FP8
from .model import Claims, Evidence, Findings, Support

ASSEMBLERS = ("ptxas", "llvm-mc")


class Report:
    def __init__(self) -> None:
        self.agreed = 0
        self.wrong: list[str] = []
        # Facts whose source is an assembler that gave no answer here.
        self.unconfirmed = 0
        self._unchecked: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._additions: dict[str, list[str]] = defaultdict(list)

    def skip(self, chip: str, claims: Claims, why: str) -> None:
        for feature, claim in claims.items():
            self._unchecked[why].append((chip, feature))
            self.unconfirmed += claim.source in ASSEMBLERS

    def compare(self, chip: str, claims: Claims, findings: Findings) -> None:
        if chip.startswith("gfx"):
            findings = _allow_for_fp8_encodings(claims, findings)
        for feature, claim in claims.items():
            evidence = findings.get(feature, Evidence(Support.UNTOLD, "no instruction shows it"))
            if evidence.support == Support.ACCEPTED:
                # Enough to confirm that ptxas takes it, though not to rule out emulation.
                why = f"ptxas accepts it, but {evidence.detail}"
                self._unchecked[why].append((chip, feature))
                self.unconfirmed += not claim.present
            elif evidence.support == Support.UNTOLD:
                self._unchecked[evidence.detail].append((chip, feature))
            elif claim.present == (evidence.support == Support.NATIVE):
                self.agreed += 1
            else:
                verb = "has" if claim.present else "lacks"
                self.wrong.append(f"{claim.place}: {chip} {verb} {feature}, but {evidence.detail}")
        for feature, evidence in findings.items():
            if feature not in claims and evidence.support in (Support.NATIVE, Support.ABSENT):
                verb = "has" if evidence.support == Support.NATIVE else "lacks"
                self._additions[f"{chip} {verb}"].append(feature)

    def lines(self) -> list[str]:
        lines = []
        for why, facts in self._unchecked.items():
            chips = _abridged([chip for chip, _ in facts])
            features = _abridged([feature for _, feature in facts])
            lines += [f"not checked ({len(facts)}): {why}", f"    {chips}", f"    {features}"]
        for start, names in self._additions.items():
            lines.append(f"not in the catalog: {start} {' '.join(names)}")
        lines += [f"WRONG {text}" for text in self.wrong]
        unchecked = sum(map(len, self._unchecked.values()))
        lines.append(f"{self.agreed} facts agree, {len(self.wrong)} wrong, {unchecked} not checked")
        return lines


def _allow_for_fp8_encodings(claims: Claims, findings: Findings) -> Findings:
    """AMD's fp8 instructions show that a chip has one encoding, and not which."""
    encodings = FP8.split()
    stated = [claims[feature].present for feature in encodings if feature in claims]
    if findings[encodings[0]].support != Support.NATIVE or stated == [False, False]:
        return findings
    untold = Evidence(Support.UNTOLD, "llvm-mc shows that there is fp8, but not its encoding")
    return {**findings, **dict.fromkeys(encodings, untold)}


def _abridged(names: list[str]) -> str:
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - 8} more" if len(unique) > 10 else ""
    return " ".join(unique[:8] if more else unique) + more
