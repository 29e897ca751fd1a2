# SPDX-License-Identifier: Apache-2.0
"""etlm found, invite and renew."""

import fcntl
import json
import os
import socket
import ssl
import subprocess

from machine import ETCD_USER, MachineCase, at_once, slow, wait_until

HAND_WRITTEN = ("# Ours.\r\n[Cluster]\r\n  name = \"prod\"  ; for now\r\n\r\n[fence]\r\n"
                "methods = agent, watchdog # in this order\r\n[agent]\r\nprogram = /bin/true\r\n"
                "plug = outlet-1\r\noption.password = hunter2\r\n")


class Founding(MachineCase):
    def test_founder_serves_only_its_own_clients(self):
        [n1] = self.machines(1)
        done = n1.attempt("found", "prod", *n1.who(), wrapper=("sh", "-c", 'umask 77; "$@"', "-"))
        self.assertEqual(done.returncode, 0, done.stderr)
        there = n1.run("init")
        self.assertFalse(there["founded"])
        self.assertEqual(there["cluster"], "prod-" + there["uuid"][:8])
        self.assertIn(f"mkfs.gfs2 -p lock_dlm -t {there['cluster']}:VOLUME", done.stdout)
        self.assertEqual(n1.enabled_units(), {"etlmd.service", "etlm-etcd.service"})
        self.assertIn("discover = yes", n1.config.read_text())

        for name, mode in {"invitation": 0o600, "pki": 0o755, "pki/ca.key": 0o600,
                           "pki/node.key": 0o600, "pki/etcd.key": 0o640, "pki/ca.crt": 0o644,
                           "pki/etcd.crt": 0o644}.items():
            self.assertEqual((n1.etc / name).stat().st_mode & 0o777, mode, name)
        self.assertEqual((n1.etc / "pki/etcd.key").stat().st_gid, ETCD_USER.pw_gid)

        without_certificate = ssl.create_default_context(cafile=n1.etc / "pki/ca.crt")
        for port in (2479, 2480):
            with self.assertRaisesRegex(ssl.SSLError, "bad certificate|certificate required"):
                with without_certificate.wrap_socket(socket.create_connection((n1.address, port)),
                                                     server_hostname=n1.address) as connection:
                    connection.recv(1)

    def test_only_address_is_the_default_and_may_be_ipv6(self):
        [n1] = self.machines(1)

        def having(*addresses):
            return self.unshared("--net", " && ".join(
                ["ip link set lo up", "ip link add v0 type veth peer name v1",
                 "ip link set v0 up", "ip link set v1 up",
                 *(f"ip address add {address} dev v0" for address in addresses)]))

        n1.refuse("it has none but loopback", "found", "prod", wrapper=having())
        n1.refuse("it has 10.0.0.1 10.0.1.1", "found", "prod",
                  wrapper=having("10.0.0.1/24", "10.0.1.1/24"))
        founded = n1.run("found", "prod", "--node", "n1", wrapper=having("fd00::1/64 nodad"))
        self.assertEqual(founded["address"], "fd00::1")

    def test_hand_written_lines_stay_and_secrets_do_not_travel(self):
        n1, n2 = self.machines(2)
        n1.config.write_bytes(("\ufeff" + HAND_WRITTEN + n1.own_lines).encode())
        n1.config.chmod(0o640)
        cluster = n1.found()["cluster"]
        self.assertTrue(n1.config.read_bytes().decode().startswith(
            "\ufeff" + HAND_WRITTEN.replace('  name = "prod"  ; for now', f"name = {cluster}")))
        self.assertEqual(n1.config.stat().st_mode & 0o777, 0o640)

        invitation = n1.attempt("invite", "--output", "-").stdout
        n1.said = n1.said.replace(invitation, "")
        self.assertEqual(json.loads(invitation)["settings"], {
            "fence": {"methods": "agent, watchdog"}, "agent": {"program": "/bin/true"}})
        n2.config.write_text(n2.own_lines + "[agent]\nprogram = /bin/false")
        n2.run("join", "-", "--node", "n2", "--address", n2.address,
               stdin="\ufeff " + invitation.replace("\n", "\r\n"))
        self.assertIn("methods = agent, watchdog\n", n2.config.read_text())
        self.assertIn("program = /bin/false\n", n2.config.read_text())

        for machine in (n1, n2):
            public = (machine.said + machine.calls() + (machine.folder / "etcd.log").read_text() +
                      machine.etcdctl("get", "--prefix", ""))
            self.assertNotIn("hunter2", public)
            for key in machine.etc.glob("pki/*.key"):
                self.assertNotIn(key.read_text().splitlines()[2], public)

    def test_two_founders_share_no_volume_and_one_can_cross_over(self):
        n1, n2 = self.machines(2)
        first, second = at_once(n1.found, n2.found)
        self.assertNotEqual(first["cluster"], second["cluster"])
        n2.refuse(f"belongs to cluster \"{second['cluster']}\"", "join", n1.invitation)
        n2.refuse("not an invitation to this cluster", "invite", "--output", n1.invitation)
        n2.refuse("last member", "leave")
        n2.run("leave", "--force")
        self.assert_clean(n2)
        self.assertEqual(n2.join(n1)["cluster"], first["cluster"])

    def test_two_runs_on_one_machine_found_once(self):
        [n1] = self.machines(1)
        folder = os.open(n1.etc, os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX)
        n1.refuse("another etlm is changing", "found", "prod", *n1.who())
        fcntl.flock(folder, fcntl.LOCK_UN)
        os.close(folder)

        runs = at_once(*[lambda: n1.attempt("found", "prod", *n1.who(), "--json")] * 3)
        outcomes = {json.loads(run.stdout).get("uuid") or run.stderr.split(" /")[0] for run in runs}
        self.assertEqual(outcomes - {"error: another etlm is changing"}, {n1.found()["uuid"]})
        n1.refuse("belongs to cluster", "found", "other")

    def test_nothing_founds_again_what_etcd_has_lost(self):
        [n1] = self.cluster(1)
        n1.etcdctl("del", "--prefix", "/etlm/")
        n1.refuse("etcd no longer has cluster", "found", "prod")
        self.assertEqual(n1.etcdctl("get", "--prefix", ""), "")
        uuid = n1.run("init")["uuid"]
        n1.run("invite")
        self.assertEqual(json.loads(n1.invitation.read_text())["uuid"], uuid)

        n1.lose_data()
        n1.refuse("has lost its data", "found", "prod")
        n1.systemctl("start", "etlm-etcd.service")
        wait_until(lambda: not n1.runs_etcd())
        self.assertIn("cannot fetch cluster info", (n1.folder / "etcd.log").read_text())
        n1.refuse("has lost its data", "found", "prod")

        n1.refuse("add --force", "leave", "--timeout", "1s")
        n1.run("leave", "--force", "--timeout", "1s")
        self.assert_clean(n1)

    def test_interrupted_founding_is_finished(self):
        [n1] = self.machines(1)
        uuids = set()
        for step in ("start etlm-etcd", "enable etlm-etcd", "member list", "enable etlmd"):
            n1.set_fault(f"kill {step}")
            self.assertEqual(n1.attempt("found", "prod", *n1.who()).returncode, -9, step)
            uuids.add(json.loads((n1.etc / "membership.json").read_text())["uuid"])
        n1.set_fault("")
        self.assertEqual(uuids, {n1.found()["uuid"]})
        self.assertEqual(uuids, {n1.run("init")["uuid"]})

    def test_daemon_that_does_not_register_is_reported(self):
        [n1] = self.cluster(1)
        n1.daemon_status = {"registered": False, "problem": "no \x1b[2J luck"}
        done = n1.attempt("found", "prod", "--timeout", "1s")
        self.assertEqual(done.returncode, 1)
        self.assertIn("etlmd is not registered: no ?[2J luck", done.stderr)
        n1.daemon_status = {"registered": True, "cluster": "old"}
        n1.refuse('still serves cluster "old"', "found", "prod")

    def test_expired_certificates_are_renewed_without_a_restart(self):
        [n1] = self.cluster(1)
        pki, process = n1.etc / "pki", (n1.folder / "etcd.pid").read_text()
        for name in ("node", "etcd"):
            subprocess.run(f"openssl req -new -key {name}.key -subj /CN=n1 | openssl x509 -req "
                           f"-days -1 -CA ca.crt -CAkey ca.key -out {name}.crt",
                           shell=True, cwd=pki, check=True, capture_output=True)
        n1.refuse("certificate has expired", "invite", "--timeout", "1s")
        self.assertGreater(n1.run("renew")["certificates_expire"], "2035")
        self.assertFalse(n1.run("init")["founded"])
        self.assertEqual((n1.folder / "etcd.pid").read_text(), process)

    @slow
    def test_founding_is_finished_after_any_step(self):
        for step in range(100):
            [n1] = self.machines(1)
            n1.set_fault(f"kill ^{step} .")
            if n1.attempt("found", "prod", *n1.who()).returncode == 0:
                break
            n1.set_fault("")
            self.assertEqual(n1.found()["uuid"], n1.run("init")["uuid"], step)
            self.doCleanups()
        self.assertIn(step, range(10, 50))
