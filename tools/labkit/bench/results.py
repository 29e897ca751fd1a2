# SPDX-License-Identifier: Apache-2.0
"""Turns samples into medians, and medians into verdicts on the targets."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import median

SECONDS = "s"
# The stacks that show what a lock manager could reach at best.
LIMITS = ("grant", "nolock")
# Of the always-grant module's speed, where that module itself misses a target.
SHARE_OF_GRANT = 0.85


@dataclass(frozen=True)
class Sample:
    value: float
    # SECONDS, or else a rate over all the nodes that work.
    unit: str
    operations: int = 1
    commits: int | None = None


@dataclass(frozen=True)
class Target:
    """etlm's least speed, as a multiple of another stack's. None compares without judging."""

    speed: float | None
    against: str = "dlm"


@dataclass(frozen=True)
class Summary:
    unit: str
    median: float
    min: float
    max: float
    values: list[float]
    # Of the medians, so that for a time less is better.
    ratio_to_dlm: float | None
    commits_per_operation: float | None

    def speed_of(self, value: float) -> float:
        """How many times faster than this median the value is."""
        return self.median / value if self.unit == SECONDS else value / self.median


@dataclass(frozen=True)
class Comparison:
    """All its figures are speeds, as multiples of the median of the stack `against`."""

    workload: str
    against: str
    # Medians, by stack.
    speeds: dict[str, float]
    # etlm's slowest and fastest round; empty if it has none.
    spread: list[float]
    wanted: float | None
    # Less than `wanted` where the always-grant module falls short of that.
    required: float | None
    holds: bool | None


@dataclass(frozen=True)
class Failure:
    workload: str
    stack: str
    round: int
    message: str


@dataclass(frozen=True)
class Results:
    kernel: str
    rounds: int
    # The options that make the run differ from the default one.
    variant: list[str]
    workloads: dict[str, dict[str, Summary]]
    comparisons: list[Comparison]
    failures: list[Failure]

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    @staticmethod
    def from_json(text: str) -> "Results":
        """Raises ValueError unless the text has the shape that to_json gives."""
        try:
            saved = json.loads(text)
            return Results(
                saved["kernel"], saved["rounds"], saved["variant"],
                {name: {stack: Summary(**summary) for stack, summary in by_stack.items()}
                 for name, by_stack in saved["workloads"].items()},
                [Comparison(**comparison) for comparison in saved["comparisons"]],
                [Failure(**failure) for failure in saved["failures"]])
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(repr(error)) from None


def summarise(by_stack: Mapping[str, Sequence[Sample]]) -> dict[str, Summary]:
    """Takes the samples of one workload. Leaves out the stacks that have none."""
    values = {stack: [sample.value for sample in samples]
              for stack, samples in by_stack.items() if samples}
    summaries = {}
    for stack, own in values.items():
        commits = [sample.commits / sample.operations for sample in by_stack[stack]
                   if sample.commits is not None]
        summaries[stack] = Summary(
            by_stack[stack][0].unit, median(own), min(own), max(own), own,
            median(own) / median(values["dlm"]) if "dlm" in values else None,
            median(commits) if commits else None)
    return summaries


def compare(workload: str, target: Target, summaries: Mapping[str, Summary]) -> Comparison:
    speeds: dict[str, float] = {}
    spread = []
    if baseline := summaries.get(target.against):
        speeds = {stack: baseline.speed_of(summaries[stack].median)
                  for stack in ("etlm", *LIMITS) if stack in summaries}
        if etlm := summaries.get("etlm"):
            spread = sorted(map(baseline.speed_of, (etlm.min, etlm.max)))
    required = target.speed
    if required is not None and speeds.get("grant", required) < required:
        required = SHARE_OF_GRANT * speeds["grant"]
    holds = speeds["etlm"] >= required if required is not None and "etlm" in speeds else None
    return Comparison(workload, target.against, speeds, spread, target.speed, required, holds)
