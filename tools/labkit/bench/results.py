# SPDX-License-Identifier: Apache-2.0
"""Turns samples into medians, and medians into verdicts on the targets."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from statistics import median

SECONDS = "s"
# The stacks that show what a lock manager could reach at best.
LIMITS = ("grant", "nolock")
# Of the always-grant module's speed, where that module itself misses a target.
SHARE_OF_GRANT = 0.85
# So many times the work may take so many times the time and the memory.
GROWTH = 10
MOST_GROWTH = 12


@dataclass(frozen=True)
class Sample:
    value: float
    # SECONDS, or else a rate over all the nodes that work.
    unit: str
    operations: int = 1
    commits: int | None = None
    # The most resident memory that a node's daemon had.
    peak_mib: float | None = None


@dataclass(frozen=True)
class Target:
    """A stack's least speed, as a multiple of another's. None compares without judging."""

    speed: float | None
    against: str = "dlm"
    stack: str = "etlm"


@dataclass(frozen=True)
class Ceiling:
    """The most that a figure may be in any round: the value, or the commits for each operation."""

    most: float
    stack: str
    of_commits: bool = False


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
    peak_mib: float | None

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
    # The slowest and fastest round of `stack`; empty if it has none.
    spread: list[float]
    wanted: float | None
    # Less than `wanted` where the always-grant module falls short of that.
    required: float | None
    holds: bool | None
    stack: str = "etlm"


@dataclass(frozen=True)
class CeilingCheck:
    workload: str
    stack: str
    unit: str
    worst: float
    most: float
    holds: bool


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
    ceilings: list[CeilingCheck] = field(default_factory=list)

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
                [Failure(**failure) for failure in saved["failures"]],
                [CeilingCheck(**check) for check in saved.get("ceilings", [])])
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
        peaks = [sample.peak_mib for sample in by_stack[stack] if sample.peak_mib is not None]
        summaries[stack] = Summary(
            by_stack[stack][0].unit, median(own), min(own), max(own), own,
            median(own) / median(values["dlm"]) if "dlm" in values else None,
            median(commits) if commits else None, median(peaks) if peaks else None)
    return summaries


def compare(workload: str, target: Target, summaries: Mapping[str, Summary]) -> Comparison:
    speeds: dict[str, float] = {}
    spread = []
    if baseline := summaries.get(target.against):
        speeds = {stack: baseline.speed_of(summaries[stack].median)
                  for stack in (target.stack, *LIMITS) if stack in summaries}
        if own := summaries.get(target.stack):
            spread = sorted(map(baseline.speed_of, (own.min, own.max)))
    required = target.speed
    if required is not None and speeds.get("grant", required) < required:
        required = SHARE_OF_GRANT * speeds["grant"]
    speed = speeds.get(target.stack)
    holds = None if required is None or speed is None else speed >= required
    return Comparison(workload, target.against, speeds, spread, target.speed, required, holds,
                      target.stack)


def growth(small: Summary, large: Summary) -> tuple[float, float | None]:
    """How many times the time and the memory that GROWTH times the work has taken."""
    time = (1 if large.unit == SECONDS else GROWTH) / small.speed_of(large.median)
    return time, large.peak_mib / small.peak_mib if large.peak_mib and small.peak_mib else None


def check_ceiling(workload: str, ceiling: Ceiling, samples: Sequence[Sample]) -> CeilingCheck:
    """Takes at least one sample, of the ceiling's stack."""
    if ceiling.of_commits:
        unit, worst = "commits/op", max(sample.commits / sample.operations for sample in samples
                                        if sample.commits is not None)
    else:
        unit, worst = samples[0].unit, max(sample.value for sample in samples)
    return CeilingCheck(workload, ceiling.stack, unit, worst, ceiling.most, worst <= ceiling.most)
