# SPDX-License-Identifier: Apache-2.0
"""etlm connect. The etcd that exists is another cluster's colocated one."""

import shutil

from machine import MachineCase, at_once


class Connecting(MachineCase):
    def test_configuration_is_written_once_it_is_known_to_work(self):
        host, n2, n3 = self.machines(3)
        host.found()
        for machine in (n2, n3):
            shutil.copytree(host.etc / "pki", machine.folder / "tls")
        words = ("connect", "c", "--endpoints", host.endpoint, "--prefix", "/ours", "--ca",
                 "tls/ca.crt", "--cert", "tls/node.crt", "--key", "tls/node.key")
        host.refuse("belongs to cluster", *words)
        n2.refuse("add --init", *words)
        n2.refuse("does not answer", *words[:-4], "--init")
        n2.refuse("would not be encrypted", "connect", "c", "--endpoints", "192.0.2.1")
        self.assertEqual(n2.files(), {"etlm.conf": n2.own_lines.encode()})
        self.assertEqual(n2.calls(), "")

        results = at_once(lambda: n2.run(*words, "--init", "--node", "n2", "--agent", "/bin/true"),
                          lambda: n3.run(*words, "--init", "--node", "n3"))
        self.assertEqual(sorted(each["founded"] for each in results), [False, True])
        self.assertEqual(results[0]["uuid"], results[1]["uuid"])
        self.assertIn(results[0]["uuid"], host.etcdctl("get", "/ours/etlm/c/format"))
        self.assertEqual(n2.enabled_units(), {"etlmd.service"})
        self.assertTrue(n2.runs_daemon())
        for line in (f"ca = {n2.folder}/tls/ca.crt\n", "methods = agent\n", n2.own_lines):
            self.assertIn(line, n2.config.read_text())

        before = n2.files()
        n2.run(*words)
        n2.refuse("already has [cluster] name = c", "connect", "d", *words[2:], "--init")
        n2.refuse("already has [etcd] prefix", *words, "--prefix", "/theirs", "--init")
        n2.refuse("set up for another etcd", "join", host.invitation)
        self.assertEqual(n2.run("leave"), {"colocated": False})
        self.assertEqual(n2.files(), before)
        self.assertTrue(n2.runs_daemon())

    def test_defaults_of_a_connected_node_do_not_change(self):
        host, n2 = self.machines(2)
        host.found()
        pki = host.etc / "pki"
        words = ("connect", "c", "--endpoints", host.endpoint, "--init", "--ca", pki / "ca.crt",
                 "--cert", pki / "node.crt", "--key", pki / "node.key")
        name = n2.run(*words)["node"]
        before = n2.files()
        n2.refuse("without a prefix", *words, "--prefix", "/second")
        n2.refuse(f'is called "{name}"', *words, "--node", "another")
        self.assertEqual(n2.files(), before)
        self.assertEqual(host.etcdctl("get", "--prefix", "/second"), "")
