"""A figure beside its goal. A goal of None only reports the figure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    label: str
    figure: str
    goal: str = ""
    met: bool | None = None
    detail: str = ""

    def __str__(self) -> str:
        verdict = {True: "met", False: "MISSED", None: ""}[self.met]
        columns = f"  {verdict:6} {self.label:58} {self.figure:>11}  {self.goal:18} {self.detail}"
        return columns.rstrip()


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("us", 1e3)):
        if nanoseconds >= size:
            return f"{number(nanoseconds / size)} {unit}"
    return f"{number(nanoseconds)} ns"


def at_least(label: str, value: float, goal: float | None, unit: str, detail: str = "") -> Result:
    if goal is None:
        return Result(label, number(value) + unit, detail=detail)
    return Result(label, number(value) + unit, f">= {number(goal)}{unit}", value >= goal, detail)


def at_most(label: str, value: float, goal: float | None, unit: str, detail: str = "") -> Result:
    if goal is None:
        return Result(label, number(value) + unit, detail=detail)
    return Result(label, number(value) + unit, f"<= {number(goal)}{unit}", value <= goal, detail)


def speedup(label: str, ours: float, peer: float, goal: float | None) -> Result:
    """How many times faster than the peer; both in nanoseconds."""
    return at_least(label, peer / ours, goal, "x", f"{duration(ours)} against {duration(peer)}")


def overhead(label: str, ours: float, base: float, goal: float | None) -> Result:
    """How many times as long as the base; both in nanoseconds."""
    return at_most(label, ours / base, goal, "x", f"{duration(ours)} against {duration(base)}")
