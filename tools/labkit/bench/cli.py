# SPDX-License-Identifier: Apache-2.0
"""Measures GFS2 on each lock manager, or etlmfs beside its like. See docs/performance.md."""

import argparse
import contextlib
from pathlib import Path

from ..errors import LabError
from ..settings import KERNELS, Settings
from ..stacks import STACKS, Gfs2
from . import chart, table
from .catalogue import BENCHMARKS, HOST_BENCHMARKS, ONLY_ON_REQUEST, benchmarks
from .results import GROWTH, Results
from .rounds import Plan, Rounds

_FILE_BYTES = {"1K": 1 << 10, "64K": 64 << 10, "4M": 4 << 20}
_VARIANT_OPTIONS = ("host", "scale", "etcd_delay", "etcd_in_guests", "file_size", "aged",
                    "no_spread")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/bench", description=__doc__,
        epilog=f"Workloads: {', '.join(BENCHMARKS)}. With --host: {', '.join(HOST_BENCHMARKS)}.")
    parser.add_argument("--only", nargs="+", action="extend", metavar="WORKLOAD")
    parser.add_argument("--stack", choices=STACKS, nargs="+", action="extend", metavar="STACK",
                        help=f"from {', '.join(STACKS)}")
    parser.add_argument("--kernel", choices=KERNELS, default=Settings.kernel)
    parser.add_argument("--rounds", type=int, default=5, metavar="N")
    parser.add_argument("--host", action="store_true",
                        help="with no virtual machine: etlmfs, GlusterFS and libfuse's passthrough")
    parser.add_argument("--scale", type=float, default=1, metavar="FACTOR",
                        help="multiply each workload's files, bytes or time")
    parser.add_argument("--growth", action="store_true",
                        help=f"run again at {GROWTH} times the scale, and compare time and memory")

    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print JSON instead of tables")
    output.add_argument("--save", type=Path, metavar="FILE", help="keep the JSON here as it grows")
    output.add_argument("--chart", type=Path, metavar="FILE", help="draw an SVG chart")
    output.add_argument("--load", type=Path, metavar="FILE",
                        help="take the results from saved JSON, and run nothing")

    variants = parser.add_argument_group("variants")
    etcd = variants.add_mutually_exclusive_group()
    etcd.add_argument("--etcd-delay", type=int, default=0, metavar="MS",
                      help="lengthen each round trip to etcd")
    etcd.add_argument("--etcd-in-guests", action="store_true", help="run one member on each node")
    variants.add_argument("--file-size", choices=_FILE_BYTES, default="1K")
    variants.add_argument("--aged", action="store_true", help="scatter the free space first")
    variants.add_argument("--no-spread", action="store_true", help="leave out chattr +T")
    return parser


def _choose(parser: argparse.ArgumentParser, wanted: list[str] | None,
            offered: list[str]) -> list[str]:
    if unknown := set(wanted or ()) - set(offered):
        parser.error(f"{min(unknown)} is not one of {', '.join(offered)}")
    return [name for name in offered if name in (wanted or offered)]


def _plan(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> Plan:
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.etcd_delay < 0:
        parser.error("--etcd-delay must not be negative")
    if not 0.01 <= arguments.scale <= 100:
        parser.error("--scale must be from 0.01 to 100")
    if arguments.growth and arguments.json:
        parser.error("--growth does not go with --json")
    if arguments.host and (arguments.chart or arguments.etcd_in_guests):
        parser.error("--chart and --etcd-in-guests do not go with --host")
    settings = Settings(kernel=arguments.kernel, on_host=arguments.host, scale=arguments.scale,
                        etcd_delay_ms=arguments.etcd_delay, etcd_in_guests=arguments.etcd_in_guests,
                        spread_folders=not arguments.no_spread)
    workloads = _choose(parser, arguments.only, list(benchmarks(arguments.host)))
    if not arguments.only:
        workloads = [name for name in workloads if name not in ONLY_ON_REQUEST]
    stacks = _choose(parser, arguments.stack,
                     [name for name, stack in STACKS.items() if stack.runs_with(settings)])
    if not arguments.host and not arguments.stack:
        stacks.remove("etlmfs")
    if arguments.aged and not all(isinstance(STACKS[stack], Gfs2) for stack in stacks):
        parser.error("--aged is for GFS2 only")
    variant = [f"--{option.replace('_', '-')}" + ("" if value is True else f" {value}")
               for option in _VARIANT_OPTIONS
               if (value := getattr(arguments, option)) != parser.get_default(option)]
    plan = Plan(workloads, stacks, arguments.rounds, settings, _FILE_BYTES[arguments.file_size],
                arguments.aged, variant)
    if not any(map(plan.workloads_on, plan.stacks)):
        parser.error("none of these workloads runs on these stacks")
    return plan


def _load(file: Path) -> Results:
    try:
        return Results.from_json(file.read_text())
    except ValueError as error:
        raise LabError(f"{file} holds no results of tools/bench: {error}") from None


def _write_files(results: Results, arguments: argparse.Namespace) -> None:
    if arguments.save:
        arguments.save.write_text(results.to_json())
    if arguments.chart:
        arguments.chart.write_text(chart.render(results))


def _print(results: Results, arguments: argparse.Namespace) -> None:
    print(results.to_json() if arguments.json else table.render(results), end="", flush=True)


def _run(plan: Plan, arguments: argparse.Namespace) -> Results:
    rounds = Rounds(plan)
    try:
        with contextlib.closing(rounds.run()) as steps:
            for _ in steps:
                _write_files(rounds.results(), arguments)
    finally:
        # Also after an interruption.
        _print(rounds.results(), arguments)
    return rounds.results()


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if arguments.load:
        results = _load(arguments.load)
        _write_files(results, arguments)
        _print(results, arguments)
        return 0

    plans = [_plan(parser, arguments)]
    if arguments.growth:
        arguments.scale *= GROWTH
        plans.append(_plan(parser, arguments))
    runs = [_run(plan, arguments) for plan in plans]
    if arguments.growth:
        print(f"\n{table.render_growth(*runs)}", end="")
    return 1 if any(results.failures for results in runs) else 0
