# SPDX-License-Identifier: Apache-2.0
"""Runs the end-to-end tests on real kernels. See docs/lab.md."""

import argparse
import time
import unittest
from collections.abc import Iterator
from pathlib import Path

from lab_case import LabCase, Rig
from labkit.program import run_program
from labkit.settings import KERNELS, Settings
from labkit.stacks import STACKS


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="test/lab/run", description=__doc__)
    parser.add_argument("--full", action="store_true", help="full size, all tests on both kernels")
    parser.add_argument("--kernel", choices=KERNELS, help="all tests on this kernel only")
    parser.add_argument("--stack", choices=STACKS, default=Settings.stack)
    parser.add_argument("--host", action="store_true", help="in containers rather than guests")
    parser.add_argument("--seed", type=int, choices=range(1000), metavar="0..999", default=1)
    parser.add_argument("--build-only", action="store_true", help="build what the guests need")
    parser.add_argument("pattern", nargs="?", default="", help="part of a test's name")
    return parser.parse_args()


def _cases(suite: unittest.TestSuite) -> Iterator[LabCase]:
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from _cases(member)
        elif isinstance(member, LabCase):
            yield member
        else:
            # A module that could not be imported; this raises its error.
            member.debug()


def _select(arguments: argparse.Namespace, kernel: str) -> list[LabCase]:
    everything = arguments.full or arguments.kernel or kernel == Settings.kernel
    suite = unittest.TestLoader().discover(str(Path(__file__).parent))
    cases = [case for case in _cases(suite)
             if arguments.pattern in case.id() and arguments.stack in case.stacks
             and case.on_host in (None, arguments.host)
             and (everything or case.on_every_kernel)
             and (arguments.full or arguments.pattern or not case.is_slow())]
    return sorted(cases, key=lambda case: list(case.needs().values()))


def _passes(case: LabCase, rig: Rig) -> bool:
    case.rig = rig
    result = unittest.TestResult()
    start = time.monotonic()
    case.run(result)
    verdict = "ok  " if result.wasSuccessful() else "FAIL"
    place = "host" if rig.settings.on_host else rig.settings.kernel
    print(f"{verdict} {place:<4} {time.monotonic() - start:5.1f} s  {case.id()}")
    for remark in case.remarks:
        print(f"{'':19}{remark}")
    for _, traceback in result.errors + result.failures:
        print(traceback)
    if not result.wasSuccessful():
        print(f"seed {rig.seed}\n{rig.evidence()}")
    if case.spoils_the_lab or not result.wasSuccessful():
        rig.discard()
    return result.wasSuccessful()


def main() -> int:
    arguments = _parse_arguments()
    # Containers have the host's.
    only = Settings.kernel if arguments.host else arguments.kernel
    kernels = [only] if only else KERNELS
    if arguments.build_only:
        for kernel in kernels:
            STACKS[arguments.stack].build(kernel)
        return 0
    outcomes = []
    for kernel in kernels:
        rig = Rig(Settings(stack=arguments.stack, kernel=kernel, on_host=arguments.host),
                  arguments.full, arguments.seed)
        try:
            for case in _select(arguments, kernel):
                # Outside the test: if no lab comes up, trying again for each test is no use.
                rig.prepare(case)
                outcomes.append(_passes(case, rig))
        finally:
            rig.discard()
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    run_program("test/lab/run", main)
