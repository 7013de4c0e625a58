"""One measured line of the benchmark, and the table that shows them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    measure: str  # what was measured
    ours: str  # our figure, with its unit
    peer: str  # the peer's name and figure, from the same run
    verdict: str  # the ratio, or what else is compared with the target
    target: str = ""
    met: bool | None = None  # None where there is no target


HEADING = "| Measure | rimlight | Peer | Result | Target |\n|---|---|---|---|---|"


def line(row: Row) -> str:
    target = row.target + ("" if row.met is None or row.met else " (**missed**)")
    return f"| {row.measure} | {row.ours} | {row.peer} | {row.verdict} | {target} |"
