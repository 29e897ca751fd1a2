# SPDX-License-Identifier: Apache-2.0
"""Runs the tests whose names hold an argument, or all. They mostly wait, so several run at once."""

import concurrent.futures
import sys
import time
import unittest
from pathlib import Path

AT_ONCE = 7


def flatten(suite):
    for each in suite:
        yield from flatten(each) if isinstance(each, unittest.TestSuite) else [each]


def run(test):
    start = time.monotonic()
    result = test.run(unittest.TestResult())
    verdict = "skipped" if result.skipped else "passed" if result.wasSuccessful() else "FAILED"
    traces = "".join(trace for _, trace in result.errors + result.failures)
    print(f"{test.id()}: {verdict} in {time.monotonic() - start:.0f} s\n{traces}", end="",
          flush=True)
    return result.wasSuccessful()


def main():
    tests = [test for test in flatten(unittest.TestLoader().discover(str(Path(__file__).parent)))
             if any(word in test.id() for word in sys.argv[1:] or [""])]
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        passed = list(pool.map(run, tests))
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
