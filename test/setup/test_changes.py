# SPDX-License-Identifier: Apache-2.0
"""etlm join and leave."""

import json
import shutil
import subprocess
from functools import partial

from machine import MachineCase, at_once, slow, wait_until


class Changes(MachineCase):
    def test_nodes_and_a_witness_join_at_once_and_leave_at_once(self):
        n1, n2, n3 = self.machines(3)
        uuid = n1.found()["uuid"]
        joined = at_once(partial(n2.join, n1), partial(n3.join, n1, "--witness"))
        self.assertEqual([each["role"] for each in joined], ["voter", "witness"])
        self.assert_voters(n1, n2, n3)
        self.assertEqual(n2.run("init")["uuid"], uuid)
        self.assertEqual(n2.enabled_units(), {"etlmd.service", "etlm-etcd.service"})
        self.assertEqual(n3.enabled_units(), {"etlm-etcd.service"})
        self.assertTrue(n2.runs_daemon() and not n3.runs_daemon())
        n3.refuse("is a witness", "join", n1.invitation)
        n1.run("renew")
        self.assertRegex(n1.config.read_text(), f"endpoints = {n1.endpoint},.*{n3.endpoint}")

        runs = at_once(*[partial(machine.attempt, "leave") for machine in (n1, n2, n3)])
        self.assertEqual(sorted(run.returncode for run in runs), [0, 0, 1], runs)
        for machine, run in zip((n1, n2, n3), runs):
            if run.returncode:
                self.assertIn("last member", run.stderr)
                self.assert_voters(machine)
            else:
                self.assert_clean(machine)
                self.assertEqual(machine.run("leave"), {"colocated": False})

    def test_dead_member_is_removed_from_another_node_and_can_return(self):
        n1, n2, n3 = self.cluster(3)
        before = n1.members()
        n1.refuse('member "n2" answers', "leave", "n2")
        n1.refuse('no member "n?"; it has n', "leave", "n\x1b")
        n3.systemctl("stop", "etlm-etcd.service")
        n2.refuse("would lose its quorum", "leave", "--force")
        self.assertEqual(n1.members(), before)
        self.assertTrue(n2.runs_daemon())

        self.assertEqual(n1.run("leave", "n3")["node"], "n3")
        self.assert_voters(n1, n2)
        n3.join(n1)
        self.assert_voters(n3, n1, n2)
        self.assertNotEqual(n1.members()["n3"], before["n3"])

    def test_member_that_lost_its_data_returns_under_a_new_id(self):
        n1, n2, n3 = self.cluster(3)
        before = n1.members()
        n3.lose_data()
        n3.systemctl("start", "etlm-etcd.service")
        wait_until(lambda: not n3.runs_etcd())
        self.assertIn("cannot fetch cluster info", (n3.folder / "etcd.log").read_text())
        n3.join(n1)
        self.assert_voters(n3, n1, n2)
        self.assertNotEqual(n1.members()["n3"], before["n3"])

    def test_killed_join_holds_up_the_next_only_until_its_turn_expires(self):
        n1, n2, n3 = self.machines(3)
        n1.found()
        n2.set_fault("kill member add")
        self.assertEqual(n2.attempt("join", n1.invitation, *n2.who()).returncode, -9)
        self.assertEqual(set(n1.members()), {"n1", "learner"})
        n3.join(n1)
        self.assert_voters(n1, n3)
        n2.set_fault("")
        n2.run("leave")
        self.assertEqual(set(n2.files()), {"etlm.conf"})

    def test_interrupted_join_and_leave_are_finished(self):
        n1, n2 = self.machines(2)
        n1.found()
        for step in ("member add", "start etlm-etcd", "enable etlm-etcd", "member promote"):
            n2.set_fault(f"kill {step}")
            self.assertEqual(n2.attempt("join", n1.invitation, *n2.who()).returncode, -9, step)
            n1.expire_turns()
        # Without it there is no quorum.
        n2.set_fault("")
        n2.systemctl("stop", "etlm-etcd.service")
        n2.join(n1)
        self.assert_voters(n1, n2)

        members = n1.members()
        self.assertEqual(n2.join(n1)["role"], "voter")
        self.assertEqual(n1.members(), members)

        # The founder's configuration names no member but itself.
        for step in ("member remove", "disable etlmd", "disable etlm-etcd"):
            n1.set_fault(f"kill {step}")
            self.assertEqual(n1.attempt("leave").returncode, -9, step)
            n2.expire_turns()
        n1.set_fault("")
        n1.run("leave")
        self.assert_clean(n1)
        self.assert_voters(n2)

    def test_failed_join_leaves_etcd_as_it_was(self):
        n1, n2 = self.machines(2)
        n1.found()
        n2.refuse('has a member "n1"', "join", n1.invitation, "--node", "n1")
        n2.refuse('"n1" answers at', "join", n1.invitation, "--node", "n2", "--address", n1.address)
        for step in ("start etlm-etcd", "enable etlm-etcd"):
            n2.set_fault(f"fail {step}")
            n2.refuse(f"cannot {step}.service", "join", n1.invitation, *n2.who())
            self.assert_voters(n1)
            self.assertFalse(n2.runs_etcd() or n2.data.exists() or n2.enabled_units())

    def test_learner_that_has_died_is_not_promoted(self):
        n1, n2 = self.machines(2)
        n1.found()
        n2.set_fault("fail member promote")

        def await_another_look():
            looks = n2.calls().count("member list")
            wait_until(lambda: n2.calls().count("member list") > looks)

        def kill_learner_for_a_while():
            wait_until(lambda: "member promote" in n2.calls())
            n2.systemctl("stop", "etlm-etcd.service")
            await_another_look()
            n2.set_fault("")
            await_another_look()
            calls = n2.calls()
            n2.systemctl("start", "etlm-etcd.service")
            return calls

        calls, _ = at_once(kill_learner_for_a_while, partial(n2.join, n1))
        self.assertNotIn("member promote", calls)
        self.assert_voters(n1, n2)

    def test_copy_of_a_member_leaves_without_removing_the_original(self):
        n1, n2, copy = self.machines(3)
        n1.found()
        n2.join(n1)
        shutil.copytree(n2.etc / "pki", copy.etc / "pki")
        # Every loopback address is the copy's too, so it is given one that is nobody's.
        (copy.etc / "membership.json").write_text(json.dumps(
            {**json.loads((n2.etc / "membership.json").read_text()), "address": "192.0.2.1"}))
        copy.refuse("not an address of this machine", "join", n1.invitation)
        copy.run("leave")
        self.assertEqual(set(copy.files()), {"etlm.conf"})
        self.assert_voters(n1, n2)

    def test_mounted_volume_keeps_a_node_from_leaving(self):
        [n1] = self.cluster(1)
        before = n1.files()
        n1.daemon_status["volumes"] = [{"name": "home"}]
        n1.refuse("volume home is mounted", "leave", "--force")
        self.assertEqual(n1.files(), before)
        self.assertTrue(n1.runs_etcd() and n1.runs_daemon())

        n1.systemctl("stop", "etlmd.service")
        data = f"{n1.run('init')['cluster']}:data"
        n1.refuse(f"volume {data} is mounted", "leave", "--force", wrapper=self.unshared(
            "--mount", f"mount -t tmpfs none /sys/fs && mkdir -p /sys/fs/gfs2/{data}"))
        n1.run("leave", "--force", wrapper=self.unshared(
            "--mount", "mount -t tmpfs none /sys/fs && mkdir -p /sys/fs/gfs2/local:scratch"))

    def test_volume_mounted_as_the_daemon_stops_gets_it_back(self):
        [n1] = self.cluster(1)
        before = n1.files()
        volume = f"{n1.run('init')['cluster']}:late"
        late = n1.folder / "bin/systemctl"
        (n1.folder / "bin/real").mkdir()
        late.rename(n1.folder / "bin/real/systemctl")
        late.write_text(f"""#!/bin/sh
            [ "$1" != disable ] || mkdir -p /sys/fs/gfs2/{volume}
            exec {n1.folder}/bin/real/systemctl "$@"\n""")
        late.chmod(0o755)
        n1.refuse(f"volume {volume} is mounted", "leave", "--force",
                  wrapper=self.unshared("--mount", "mount -t tmpfs none /sys/fs"))
        self.assertEqual(n1.files(), before)
        self.assertTrue(n1.runs_daemon() and "etlmd.service" in n1.enabled_units())

    @slow
    def test_sixth_node_is_a_client_until_there_is_room(self):
        n1, *others, witness = self.machines(7)
        n1.found()
        roles = [each["role"] for each in at_once(*[partial(n.join, n1) for n in others])]
        self.assertEqual(sorted(roles), ["client"] + ["voter"] * 4)
        client = others.pop(roles.index("client"))
        self.assert_voters(n1, *others)
        self.assertEqual(client.enabled_units(), {"etlmd.service"})
        self.assertFalse(client.runs_etcd() or client.run("init")["founded"])
        witness.refuse("needs no witness", "join", n1.invitation, *witness.who(), "--witness")

        n1.run("leave")
        self.assertEqual(len(client.run("invite")["endpoints"]), 4)
        self.assertEqual(client.join(client)["role"], "voter")
        self.assert_voters(client, *others)

    @slow
    def test_join_is_finished_after_any_step(self):
        for step in range(100):
            n1, n2 = self.machines(2)
            n1.found()
            n2.set_fault(f"kill ^{step} .")
            if n2.attempt("join", n1.invitation, *n2.who()).returncode == 0:
                break
            n1.expire_turns()
            n2.set_fault("")
            n2.join(n1)
            self.assert_voters(n2, n1)
            self.doCleanups()
        self.assertIn(step, range(20, 60))

    @slow
    def test_learner_catches_up_from_a_snapshot(self):
        n1, n2 = self.machines(2)
        n1.found()
        n1.systemctl("stop", "etlm-etcd.service")
        with open(n1.etc / "etcd.env", "a", encoding="ascii") as settings:
            settings.write("ETCD_SNAPSHOT_COUNT=1000\n")
        n1.systemctl("start", "etlm-etcd.service")
        n1.members()
        with subprocess.Popen(n1.etcdctl_line("check", "perf", "--load", "m"), env={},
                              stdout=subprocess.DEVNULL) as writer:
            # etcd keeps the last 5000 entries of its log.
            wait_until(lambda: json.loads(
                n1.etcdctl("get", "any", "-w", "json"))["header"]["revision"] > 7000)
            writer.kill()
        n2.join(n1)
        self.assert_voters(n2, n1)
        self.assertIn("applying snapshot", (n2.folder / "etcd.log").read_text())
