# SPDX-License-Identifier: Apache-2.0
"""What tools/bench makes of its samples and of failures. No lab runs."""

import contextlib
import io
import unittest
from unittest import mock
from xml.etree import ElementTree

from labkit import paths
from labkit.bench import chart, rounds, table
from labkit.bench.catalogue import BENCHMARKS, HOST_BENCHMARKS, Benchmark
from labkit.bench.results import (SECONDS, Ceiling, Comparison, Failure, Results, Sample, Summary,
                                  Target, check_ceiling, compare, growth, summarise)
from labkit.errors import LabError
from labkit.settings import Settings
from labkit.stacks import STACKS

SVG = "{http://www.w3.org/2000/svg}"


def summaries(unit: str = "ops/s", **values: list[float]) -> dict[str, Summary]:
    return summarise({stack: [Sample(value, unit) for value in own]
                      for stack, own in values.items()})


def judge(wanted: float | None, unit: str = "ops/s", **values: list[float]) -> Comparison:
    return compare("work", Target(wanted), summaries(unit, **values))


def example() -> Results:
    workloads = {
        "fast": summaries(etlm=[900, 1000, 1100], dlm=[100], grant=[2000], nolock=[3000]),
        "slow": summaries(SECONDS, etlm=[10], dlm=[1]),
        "broken": summaries(etlm=[], dlm=[5]),
    }
    return Results("6.12", 3, ["--aged"], workloads,
                   [compare(name, Target(2), own) for name, own in workloads.items()],
                   [Failure("broken", "etlm", 1, "no locks <here>")],
                   [check_ceiling("slow", Ceiling(3, "etlm"), [Sample(10, SECONDS)])])


class Medians(unittest.TestCase):
    def test_an_outlier_moves_only_the_spread(self) -> None:
        etlm = summaries(etlm=[30, 1000, 20], dlm=[10, 5, 15])["etlm"]
        self.assertEqual((etlm.median, etlm.min, etlm.max, etlm.ratio_to_dlm), (30, 20, 1000, 3))

    def test_commits_count_for_each_operation(self) -> None:
        result = summarise({"etlm": [Sample(1, "ops/s", 100, 50)], "nolock": [Sample(1, "ops/s")]})
        self.assertEqual(result["etlm"].commits_per_operation, 0.5)
        self.assertIsNone(result["nolock"].commits_per_operation)
        self.assertIsNone(result["etlm"].ratio_to_dlm)


class Growth(unittest.TestCase):
    def test_ten_times_the_work_at_half_the_rate_takes_twenty_times_as_long(self) -> None:
        small, large = (summarise({"etlm": [Sample(rate, "ops/s", peak_mib=mib)]})["etlm"]
                        for rate, mib in ((100, 10), (50, 30)))
        self.assertEqual(growth(small, large), (20, 3))

    def test_a_time_is_compared_as_it_is(self) -> None:
        both = summaries(SECONDS, small=[2], large=[8])
        self.assertEqual(growth(both["small"], both["large"]), (4, None))


class Targets(unittest.TestCase):
    def test_holds_from_the_target_up(self) -> None:
        self.assertIs(judge(3, etlm=[300], dlm=[100]).holds, True)
        self.assertIs(judge(3, etlm=[299], dlm=[100]).holds, False)

    def test_a_shorter_time_is_faster(self) -> None:
        comparison = judge(1, SECONDS, etlm=[1, 2, 4], dlm=[8])
        self.assertEqual((comparison.speeds, comparison.spread), ({"etlm": 4}, [2, 8]))

    def test_a_grant_that_falls_short_lowers_the_target(self) -> None:
        comparison = judge(3, etlm=[171], dlm=[100], grant=[200])
        self.assertEqual((comparison.wanted, comparison.required, comparison.holds), (3, 1.7, True))
        self.assertIs(judge(3, etlm=[169], dlm=[100], grant=[200]).holds, False)

    def test_nothing_else_lowers_it(self) -> None:
        self.assertEqual(judge(3, etlm=[1], dlm=[100], grant=[300], nolock=[100]).required, 3)

    def test_no_verdict_without_both_sides_and_a_target(self) -> None:
        self.assertIsNone(judge(1, etlm=[], dlm=[1]).holds)
        self.assertIsNone(judge(1, etlm=[1], dlm=[]).holds)
        self.assertIsNone(judge(None, etlm=[1], dlm=[1], grant=[1]).holds)

    def test_a_target_can_name_another_baseline(self) -> None:
        measured = summaries(etlm=[1000], dlm=[1], other=[200])
        self.assertEqual(compare("work", Target(10, "other"), measured).speeds, {"etlm": 5})

    def test_a_target_can_judge_another_stack(self) -> None:
        measured = summaries(etlm=[1000], etlmfs=[150], gluster=[100])
        comparison = compare("work", Target(2, "gluster", "etlmfs"), measured)
        self.assertEqual((comparison.speeds, comparison.holds), ({"etlmfs": 1.5}, False))

    def test_a_ceiling_judges_the_worst_round(self) -> None:
        ceiling = Ceiling(1.1, "etlmfs", of_commits=True)
        for worst, holds in ((110, True), (111, False)):
            samples = [Sample(1, "ops/s", 100, commits) for commits in (100, worst, 100)]
            self.assertIs(check_ceiling("work", ceiling, samples).holds, holds)


class Output(unittest.TestCase):
    def test_json_comes_back_whole(self) -> None:
        self.assertEqual(Results.from_json(example().to_json()), example())

    def test_other_json_is_refused(self) -> None:
        for text in ("", "[]", "{}", example().to_json().replace('"median"', '"mean"')):
            with self.assertRaises(ValueError):
                Results.from_json(text)

    def test_table_gives_figures_verdicts_and_failures(self) -> None:
        lines = [" ".join(line.split()) for line in table.render(example()).splitlines()]
        for line in ("fast etlm 1000 ops/s 900-1100 3 10.0x", "fast dlm 10.0x 20.0x 30.0x 2x holds",
                     "slow dlm 0.10x 2x MISSED", "broken dlm 2x not measured",
                     "slow etlm 10 s 3 MISSED",
                     "FAILED broken on etlm, round 1: no locks <here>"):
            self.assertIn(line, lines)

    def test_bars_leave_parity_on_a_logarithmic_scale(self) -> None:
        svg = ElementTree.fromstring(chart.render(example()))
        fast, slow = [(float(bar.attrib["x"]), float(bar.attrib["width"]))
                      for bar in svg.iter(f"{SVG}rect") if "x" in bar.attrib][-2:]
        self.assertAlmostEqual(fast[1], slow[1], delta=0.2)
        self.assertAlmostEqual(sum(slow), fast[0], delta=0.2)
        self.assertLessEqual({"holds", "MISSED", "not measured"},
                             {text.text for text in svg.iter(f"{SVG}text")})

    def test_a_run_without_samples_still_renders(self) -> None:
        empty = Results("6.1", 1, [], {"work": {}}, [judge(1)], [])
        ElementTree.fromstring(chart.render(empty))
        self.assertIn("not measured", table.render(empty))


class Catalogue(unittest.TestCase):
    def test_every_target_has_its_stacks(self) -> None:
        for benchmark in (*BENCHMARKS.values(), *HOST_BENCHMARKS.values()):
            self.assertLessEqual(set(benchmark.stacks), set(STACKS))
            for target in benchmark.targets:
                self.assertLessEqual({target.stack, target.against}, set(benchmark.stacks))

    def test_every_workload_is_documented(self) -> None:
        for file, benchmarks in (("performance.md", BENCHMARKS), ("lab.md", HOST_BENCHMARKS)):
            page = (paths.CHECKOUT / "docs" / file).read_text()
            self.assertEqual([name for name in benchmarks if f"`{name}`" not in page], [])


class Failures(unittest.TestCase):
    def setUp(self) -> None:
        both = ("etlm", "dlm")
        bad = mock.Mock(side_effect=[LabError("refused"), Sample(1, "ops/s")])
        self.enterContext(mock.patch.object(rounds, "benchmarks", return_value={
            "bad": Benchmark(bad, both, []),
            "good": Benchmark(lambda bench: Sample(1, "ops/s"), both, [])}))
        self.lab, self.workbench, self.down, _ = (
            self.enterContext(mock.patch.object(rounds, name))
            for name in ("Lab", "Workbench", "down", "log_tails"))
        self.enterContext(contextlib.redirect_stderr(io.StringIO()))

    def run_round(self) -> tuple[dict[str, list[str]], list[tuple[str, str]]]:
        run = rounds.Rounds(rounds.Plan(["bad", "good"], ["etlm", "dlm"], 1, Settings(), 1024,
                                        aged=False, variant=[]))
        list(run.run())
        results = run.results()
        return ({name: list(by_stack) for name, by_stack in results.workloads.items()},
                [(failure.workload, failure.stack) for failure in results.failures])

    def assert_loses_one_sample(self, labs: int) -> None:
        self.assertEqual(self.run_round(),
                         ({"bad": ["dlm"], "good": ["etlm", "dlm"]}, [("bad", "etlm")]))
        self.assertEqual((self.lab.up.call_count, self.down.call_count), (labs, labs))

    def test_a_sound_lab_goes_on(self) -> None:
        self.workbench.return_value.is_sound.return_value = True
        self.assert_loses_one_sample(labs=2)

    def test_a_spoilt_lab_is_replaced(self) -> None:
        self.workbench.return_value.is_sound.return_value = False
        self.assert_loses_one_sample(labs=3)

    def test_a_stack_that_does_not_boot_spares_the_next(self) -> None:
        self.lab.up.side_effect = [LabError("no boot"), mock.DEFAULT]
        self.assertEqual(self.run_round(), ({"bad": [], "good": ["dlm"]},
                                            [("bad", "etlm"), ("good", "etlm"), ("bad", "dlm")]))


if __name__ == "__main__":
    unittest.main()
