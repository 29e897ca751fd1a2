# SPDX-License-Identifier: Apache-2.0
"""etlm trace and the dashboards show where the time of lock requests goes."""

import json
import re
from typing import Any

from lab_case import ETLM_ONLY, LabCase, slow
from labkit import paths
from labkit.command import Command
from labkit.node import Node
from labkit.waiting import wait_until
from labkit.workload import Workload, new_folder
from pool import Pool

STAGES = ["to_daemon", "queue", "etcd", "holder", "to_kernel"]
TOLERANCE = 0.1
# Half as long as LabCase.assert_stalls waits.
STALL_US = 1_000_000

_READY = "Tracing. Press Ctrl-C to stop."
_TRACE = "etlm trace --json --duration 3600s"
_PID_FILE = "/tmp/tracer.pid"
# GFS2 times each of its calls to the lock manager, from the call to the callback.
_GFS2_TIMES = "/sys/kernel/tracing/events/gfs2/gfs2_glock_lock_time"
# Unlocks (-DLM_EUNLOCK) wait for nobody, but their callbacks are put off. An earlier test's
# request for an iopen lock (5) can last for seconds, and only GFS2 would have seen it begin.
_GFS2_SUM = "hist:keys=gltype:vals=tdiff{} if status != -65538 && gltype != 5"


def start_tracer(node: Node, command: str) -> Command:
    """Returns once it is tracing. Finishing it sends a signal, as Ctrl-C would."""
    tracer = node.start(f"{command} 2>&1 & echo $! >{_PID_FILE}; read; kill $!; wait $!")
    tracer.await_line(_READY)
    return tracer


def start_trace(node: Node, options: str = "") -> Command:
    return start_tracer(node, f"{_TRACE} {options}")


def finish_trace(tracer: Command) -> Any:
    return json.loads(tracer.succeed().removeprefix(_READY))


def staged_us(group: Any) -> int:
    return sum(group["stages"][stage]["sum_us"] for stage in STAGES)


def start_trace_beside_gfs2(node: Node) -> Command:
    """One shell starts and stops both clocks, so that little falls between them."""
    start, pause = (f"echo '{_GFS2_SUM.format(action)}' >>{_GFS2_TIMES}/trigger"
                    for action in ("", ":pause"))
    tracer = node.start(f"{_TRACE} 2> >(read -r line; {start} && echo $line) & "
                        f"read; {pause}; kill $!; wait $!")
    tracer.await_line(_READY)
    return tracer


def take_gfs2_time_us(node: Node) -> float:
    sums = node.run(f"cat {_GFS2_TIMES}/hist && "
                    f"echo '!{_GFS2_SUM.format('')}' >>{_GFS2_TIMES}/trigger")
    return sum(map(int, re.findall(r"tdiff: *(\d+)", sums))) / 1000


class TraceCase(LabCase):
    stacks = ETLM_ONLY

    def assert_adds_up(self, group: Any) -> None:
        total_us = group["total"]["sum_us"]
        self.assertGreater(total_us, 0)
        self.assertAlmostEqual(staged_us(group), total_us, delta=TOLERANCE * total_us)


class Stages(TraceCase):
    on_every_kernel = True

    def test_stages_add_up_to_the_time_that_gfs2_measures(self) -> None:
        pool = Pool(self.node1)
        tracers = [start_trace_beside_gfs2(node) for node in self.nodes]
        pool.run("churn", self.nodes, self.size(short=40, full=500), self.rig.seed + 1)
        reports = [finish_trace(tracer) for tracer in tracers]

        # For the whole cluster, since one node may have waited too little to compare.
        gfs2_us = sum(map(take_gfs2_time_us, self.nodes))
        stages_us = sum(staged_us(group) for report in reports
                        for kind, group in report["types"].items() if kind != "iopen")
        self.remarks.append(f"stages {stages_us / 1000:.0f} ms, GFS2 {gfs2_us / 1000:.0f} ms")
        self.assertAlmostEqual(stages_us, gfs2_us, delta=TOLERANCE * gfs2_us)
        for stage in STAGES:
            self.assertTrue(any(report["all"]["stages"][stage]["count"] for report in reports),
                            stage)
        for report in reports:
            self.assertEqual(report["lost"], 0)
            self.assert_adds_up(report["all"])
            for traffic in report["netlink"].values():
                self.assertGreaterEqual(traffic["records"], report["all"]["by_daemon"])


class Trace(TraceCase):
    def test_wait_for_a_peer_is_the_holders_time(self) -> None:
        path = f"{new_folder(self.node1)}/file"
        inode = int(self.node1.run(f"touch {path} && stat --format=%i {path}"))
        holder = self.hold_flock(self.node2, path)
        tracer = start_trace(self.node1)
        waiter = self.node1.start(f"flock {path} true")
        wait_until(lambda: any("/wait/flock/" in key for key in self.keys_of(self.node1)),
                   "the wait to reach etcd")
        self.assert_stalls(waiter)
        holder.succeed()
        waiter.succeed()
        report = finish_trace(tracer)

        self.assertGreater(report["types"]["flock"]["stages"]["holder"]["max_us"], STALL_US)
        hottest = {(lock["volume"], lock["lock"]): lock for lock in report["hottest"]}
        self.assertGreater(hottest["shared", f"flock/{inode:016x}"]["holder_us"], STALL_US)

    def test_new_files_are_granted_locally(self) -> None:
        files = 300
        workload = Workload("create", [self.node1], new_folder(self.node1), files)
        tracer = start_trace(self.node1)
        workload.run()
        types = finish_trace(tracer)["types"]
        for kind in ("inode", "iopen"):
            self.assertGreater(types[kind]["local"], 0.9 * files, kind)
            self.assertGreater(types[kind]["local_share"], 0.5, kind)

    def test_daemon_needs_no_bpf(self) -> None:
        libraries = self.node1.run("ldd $(type -P etlmd)")
        self.assertIn("libuv", libraries)
        self.assertNotIn("libbpf", libraries)

    @slow
    def test_reports_come_each_interval_and_nothing_stays_attached(self) -> None:
        references = "cat /sys/module/lock_etcd/refcnt"
        before = self.node1.run(references)
        with Pool(self.node1).churning(self.nodes):
            text = self.node1.run("etlm trace --interval 2s --duration 6s")
        self.assertIn(text.count("Interval of "), (2, 3))
        self.assertRegex(text, r"STAGE \(inode\) +REQUESTS")
        self.assertRegex(text, r"HOTTEST LOCK .*\n\w+/[0-9a-f]{16} +shared ")
        wait_until(lambda: self.node1.run(references) == before, "the probes to go")

    @slow
    def test_lost_events_are_counted(self) -> None:
        pool = Pool(self.node2)
        tracer = start_trace(self.node1, "--buffer 4")
        self.node1.run(f"kill -STOP $(cat {_PID_FILE})")
        pool.run("churn", self.nodes, 100, self.rig.seed + 1)
        self.node1.run(f"kill -CONT $(cat {_PID_FILE})")
        report = finish_trace(tracer)
        self.assertGreater(report["lost"], 0)
        self.assertGreater(report["all"]["by_daemon"], 0)

    @slow
    def test_missing_privileges_are_named(self) -> None:
        for limits, message in (("--reuid nobody", "only root may ask it"),
                                ("--bounding-set -all", "CAP_SYS_PTRACE"),
                                ("--bounding-set -bpf,-sys_admin", "CAP_SYS_ADMIN")):
            result = self.node1.attempt(f"setpriv {limits} etlm trace --duration 1s")
            self.assertEqual((result.status, result.stdout), (1, ""), limits)
            self.assertIn(message, result.stderr)

    @slow
    def test_wait_for_a_stopped_daemon_is_the_way_to_the_daemon(self) -> None:
        path = f"{new_folder(self.node2)}/file"
        self.node2.run(f"touch {path}")
        tracer = start_trace(self.node1)
        self.node1.run("lab-etlmd stop")
        reader = self.node1.start(f"echo ready; : <{path}")
        reader.await_line("ready")
        self.assert_stalls(reader)
        second = self.node1.attempt("etlm trace")
        self.lab.stack.join(self.node1)
        reader.succeed()
        report = finish_trace(tracer)

        self.assertEqual(second.status, 1)
        self.assertIn("it is not running", second.stderr)
        self.assertEqual(report["daemon"], {"running": True, "restarts": 1})
        self.assertGreater(report["all"]["stages"]["to_daemon"]["max_us"], STALL_US)
        self.assert_adds_up(report["all"])

    @slow
    def test_upgraded_daemon_is_followed(self) -> None:
        pool = Pool(self.node1)
        tracer = start_tracer(self.node1, "etlm trace --json --interval 1s")
        self.node1.run("lab-etlmd stop; cd /usr/local/bin && cp etlmd new && mv new etlmd")
        self.lab.stack.join(self.node1)
        while b'"restarts": 1' not in tracer.stdout:
            self.assertLess(tracer.stdout.count(b"\n"), 60, "no restart was reported")
            tracer.await_more_lines(1)
        tracer.await_more_lines(1)
        earlier = tracer.stdout.count(b"\n")
        pool.run("churn", self.nodes, 30, self.rig.seed + 1)
        groups = [json.loads(line)["all"] for line in tracer.succeed().splitlines()[earlier:]]

        busiest = max(groups, key=lambda group: int(group["by_daemon"]))
        self.assert_adds_up(busiest)


class Dashboards(TraceCase):
    def assert_shows(self, name: str, *patterns: str) -> None:
        """While node 1 claims and creates files, and then contends for them."""
        script = f"/tmp/{name}.bt"
        self.node1.write_file(script, (paths.TOOLS / "dashboards" / f"{name}.bt").read_text())
        dashboard = start_tracer(self.node1, f"bpftrace -B line {script}")
        # It says that it is tracing a moment before it is. The first report comes after that.
        dashboard.await_more_lines(2)
        Pool(self.node1).run("churn", self.nodes, 30, self.rig.seed + 1)
        output = dashboard.succeed()
        for pattern in patterns:
            self.assertRegex(output, pattern)

    @slow
    def test_latency(self) -> None:
        self.assert_shows("latency", r"@granted_locally\[inode\]: \d",
                          r"@request_us\[inode\]: \n\[", r"@batch_us: \n\[",
                          r"@steps_per_batch: \n\[")

    @slow
    def test_contention(self) -> None:
        self.assert_shows("contention", r"@waited_us\[\d+, inode, \d+\]: \d",
                          r"@called_back\[\d+, inode, \d+\]: \d", r"@let_go_us\[inode\]: \n\[")

    @slow
    def test_recalls(self) -> None:
        self.assert_shows("recalls", *(rf"@{name}\[\d+, inode, \d+\]: \d"
                                       for name in ("widened", "recalled", "shrunk")),
                          r"@claim_lasted_ms\[inode\]: \n\[")
