# SPDX-License-Identifier: Apache-2.0
"""Bad input and other people's files, which stop a command before it changes anything."""

import json

from machine import MachineCase


class Refusals(MachineCase):
    def assert_refused(self, machine, message, *words, **how):
        before = machine.files()
        machine.refuse(message, *words, **how)
        self.assertEqual(machine.files(), before)
        self.assertNotRegex(machine.calls(), "systemctl (?!show)")

    def test_misuse_is_named(self):
        [n1] = self.machines(1)
        for message, *words in (
                ("1 to 23 letters", "found", "a:b"),
                ("1 to 23 letters", "found", "a" * 24),
                ("IP addresses, not", "found", "c", "--address", "n1.example"),
                ("IP addresses, not", "found", "c", "--address", "0.0.0.0"),
                ("--timeout takes a time", "join", "-", "--timeout", "5"),
                ("--endpoints LIST", "connect", "c")):
            done = n1.attempt(*words)
            self.assertEqual(done.returncode, 2, words)
            self.assertIn(message, done.stderr)
        self.assertEqual(set(n1.files()), {"etlm.conf"})

    def test_bad_settings_are_named(self):
        [n1] = self.machines(1)
        for message, *words in (
                ("not an address of this machine", "--address", "192.0.2.1"),
                ("[fence] methods:", "--fence", "prayer"),
                ("[agent] program: required", "--fence", "agent"),
                ("[node] name:", "--node", "a/b"),
                ("line break", "--node", "a\n[etcd]"),
                ("line break", "--agent", "/bin/a #b")):
            self.assert_refused(n1, message, "found", "prod", "--address", n1.address, *words)
        for command in ("invite", "renew"):
            self.assert_refused(n1, "in no cluster with a colocated etcd", command)
        (n1.folder / "etcd-user").write_text("no-such-user")
        self.assert_refused(n1, "install etcd-server", "found", "prod", *n1.who())

    def test_configuration_of_something_else_is_left_alone(self):
        [n1] = self.machines(1)
        for message, text in (
                ("already has [cluster] name = other", b"[cluster]\nname = other\n"),
                ("already has [node] name = n9", b"[NODE]\nName: 'n9'\n"),
                ("set up for another etcd", b"[etcd]\nendpoints = localhost\n"),
                ("etlm.conf:4: [daemon] workers", b"[etcd]\n[cluster]\n[daemon]\nworkers = 99\n"),
                ("save it as UTF-8", "[daemon]\n".encode("utf-16")),
                ("longer than", b"#\n" * 40000)):
            n1.config.write_bytes(text)
            self.assert_refused(n1, message, "found", "prod", *n1.who())

    def test_files_of_something_else_are_left_alone(self):
        for name in ("pki/ca.key", "pki/node.crt", "etcd.env", "invitation", "etcd-data/member/x"):
            [n1] = self.machines(1)
            (n1.etc / name).parent.mkdir(parents=True, exist_ok=True)
            (n1.etc / name).write_text("precious")
            self.assert_refused(n1, " exists, and is not ", "found", "prod", *n1.who())
            self.assertEqual(n1.run("leave"), {"colocated": False})
            self.assertEqual((n1.etc / name).read_text(), "precious")

    def test_damaged_invitation_is_named_and_not_quoted(self):
        n1, n2 = self.machines(2)
        n1.found()
        text = n1.invitation.read_text()
        good = json.loads(text)
        self.assert_refused(n2, "cannot read missing", "join", "missing")
        for message, change in (
                ("not a whole one", text[:-60]),
                ("not a whole one", ""),
                ("JSON breaks off in line 2", text.replace("{", "{\n# copied", 1)),
                ("[etcd] quota_mib must be text", {"settings": {"etcd": {"quota_mib": 4096}}}),
                ("[fence] methods must be text", {"settings": {"fence": {"methods": ["ec2"]}}}),
                ("[fence] methods must be text", {"settings": {"fence": "ec2"}}),
                ("not a whole one", {"settings": []}),
                ("not a whole one", {"uuid": "x\nETCD_NAME=y"}),
                ("not a whole one", {"endpoints": []}),
                ("not a whole one", {"endpoints": ["a:1,b:2"]}),
                ("newer etlm", {"etlm_invitation": 2}),
                ("is damaged", {"ca_cert": "none"}),
                ("is damaged", {"ca_key": (n1.etc / "pki/node.key").read_text()}),
                ("not a whole one", {"cluster": "a/b"}),
                ("line break", {"settings": {"fence": {"methods": "ec2\n[etcd]"}}})):
            self.assert_refused(n2, message, "join", "-", *n2.who(), stdin=(
                change if isinstance(change, str) else json.dumps({**good, **change})))
        self.assertNotIn(good["ca_key"].splitlines()[3][:8], n2.said)
