# SPDX-License-Identifier: Apache-2.0
"""Machines that are a folder and a loopback address each, with a real etlm and a real etcd."""

import concurrent.futures
import contextlib
import itertools
import json
import os
import pwd
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

ETLM = os.path.abspath(os.environ["ETLM"])
ETCD_BIN = Path(os.environ.get("ETLM_CACHE") or "/var/cache/etlm-lab") / "etcd/usr/bin"
ETCD_USER = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
PATIENCE_S = 400

slow = unittest.skipUnless(os.environ.get("ETLM_SLOW_TESTS"), "set ETLM_SLOW_TESTS=1")

# The ports are fixed, so each run keeps to addresses of its own.
_NETWORK = f"127.{1 + secrets.randbelow(254)}.{secrets.randbelow(256)}"
_hosts = itertools.count(1)


def at_once(*jobs):
    with concurrent.futures.ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(lambda job: job(), jobs))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


class Machine:
    def __init__(self, folder, name):
        self.name = name
        self.address = f"{_NETWORK}.{next(_hosts)}"
        self.endpoint = f"{self.address}:2479"
        self.folder = folder
        self.etc = folder / "etc"
        self.config = self.etc / "etlm.conf"
        self.invitation = self.etc / "invitation"
        self.data = self.etc / "etcd-data/member"
        self.said = ""
        self.daemon_status = {"registered": True, "volumes": []}

        (folder / "bin").mkdir(parents=True)
        for program in ("systemctl", "etcdctl"):
            (folder / "bin" / program).symlink_to(Path(__file__).resolve().parent / "stand-in")
        (folder / "etcd-bin").symlink_to(ETCD_BIN)
        (folder / "etcd-user").write_text(ETCD_USER.pw_name)
        self.set_fault("")
        self.etc.mkdir()
        self.own_lines = f"[daemon]\nsocket = {folder}/socket\n"
        self.config.write_text(self.own_lines)
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(folder / "socket"))
        self._listener.listen()
        threading.Thread(target=self._be_daemon, daemon=True).start()

    def _be_daemon(self):
        """The real one needs the kernel module."""
        while True:
            try:
                client, _ = self._listener.accept()
            except OSError:
                return
            with client, contextlib.suppress(OSError):
                client.recv(256)
                config = (self.folder / "running").read_text()
                cluster = re.search(r"(?i)\[cluster\]\s*name = (\S+)", config)[1]
                client.sendall(json.dumps({"cluster": cluster, **self.daemon_status}).encode())

    def destroy(self):
        self.set_fault("")
        self.systemctl("stop", "etlm-etcd.service")
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def set_fault(self, fault):
        (self.folder / "fault").write_text(fault + "\n")
        (self.folder / "calls").write_text("")

    def calls(self):
        return (self.folder / "calls").read_text()

    def systemctl(self, *words):
        subprocess.run([self.folder / "bin/systemctl", *words], check=True, timeout=PATIENCE_S)

    def enabled_units(self):
        return {path.stem for path in self.folder.glob("*.enabled")}

    def runs_daemon(self):
        return (self.folder / "running").exists()

    def runs_etcd(self):
        return subprocess.run(["flock", "--nonblock", self.folder / "etcd.lock", "true"],
                              check=False).returncode != 0

    def files(self):
        """Those of the configuration, with their contents."""
        return {str(path.relative_to(self.etc)): path.read_bytes() for path in self.etc.rglob("*")
                if path.is_file() and "etcd-data" not in path.parts}

    def attempt(self, *words, stdin="", wrapper=()):
        environment = {**os.environ, "PATH": f"{self.folder}/bin:{os.environ['PATH']}",
                       "ETCDCTL_ENDPOINTS": "127.0.0.1:1"}
        done = subprocess.run([*wrapper, ETLM, "--config", self.config, *words], input=stdin,
                              capture_output=True, text=True, env=environment, cwd=self.folder,
                              timeout=PATIENCE_S, check=False)
        self.said += done.stdout + done.stderr
        # A sanitizer's exit code is one that etlm uses too.
        assert not re.search("Sanitizer|runtime error", done.stderr), done.stderr
        assert re.fullmatch("[ -~\n]*", done.stdout + done.stderr), done
        return done

    def run(self, *words, **how):
        done = self.attempt(*words, "--json", **how)
        assert done.returncode == 0, f"{self.name}: {words}:\n{done.stderr}"
        return json.loads(done.stdout)

    def refuse(self, message, *words, **how):
        done = self.attempt(*words, "--json", **how)
        assert done.returncode == 1 and message in json.loads(done.stdout)["error"], done

    def who(self):
        return "--node", self.name, "--address", self.address

    def found(self, *words):
        return self.run("found", "prod", *self.who(), *words)

    def join(self, inviter, *words):
        return self.run("join", inviter.invitation, *self.who(), *words)

    def etcdctl_line(self, *words):
        pki = self.etc / "pki"
        return [ETCD_BIN / "etcdctl", "--endpoints", self.endpoint, "--cacert", pki / "ca.crt",
                "--cert", pki / "node.crt", "--key", pki / "node.key", "--command-timeout", "60s",
                *words]

    def etcdctl(self, *words):
        done = subprocess.run(self.etcdctl_line(*words), capture_output=True, text=True, env={},
                              timeout=PATIENCE_S, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def members(self):
        """Needs a quorum. A learner is called "learner", and each name leads to the id."""
        self.etcdctl("get", "any")
        listed = json.loads(self.etcdctl("member", "list", "--write-out", "json"))["members"]
        return {"learner" if each.get("isLearner") else each["name"]: each["ID"] for each in listed}

    def expire_turns(self):
        """Does what their leases would, 10 s later."""
        for key in self.etcdctl("get", "--prefix", "--keys-only", "/etlm/").split():
            if "/etcd/turn/" in key:
                self.etcdctl("del", key)

    def lose_data(self):
        self.systemctl("stop", "etlm-etcd.service")
        shutil.rmtree(self.data)


class MachineCase(unittest.TestCase):
    def machines(self, count):
        folder = Path(tempfile.mkdtemp(prefix="etlm-setup-"))
        self.addCleanup(shutil.rmtree, folder)
        machines = [Machine(folder / f"n{i}", f"n{i}") for i in range(1, count + 1)]
        for machine in machines:
            self.addCleanup(machine.destroy)
        return machines

    def cluster(self, count):
        first, *others = machines = self.machines(count)
        first.found()
        for machine in others:
            machine.join(first)
        return machines

    def unshared(self, namespace, preparation):
        """A wrapper that runs etlm in a namespace of its own."""
        if subprocess.run(["unshare", namespace, "true"], check=False).returncode:
            self.skipTest(f"unshare {namespace} is not permitted")
        return "unshare", namespace, "sh", "-c", f'{preparation} && exec "$@"', "-"

    def assert_voters(self, *machines):
        self.assertEqual(set(machines[0].members()), {machine.name for machine in machines})

    def assert_clean(self, machine):
        self.assertEqual(set(machine.files()), {"etlm.conf"})
        self.assertEqual(machine.config.read_text().split(),
                         f"{machine.own_lines} [node] name = {machine.name}".split())
        self.assertEqual(machine.enabled_units(), set())
        self.assertFalse(machine.runs_etcd() or machine.runs_daemon() or machine.data.exists())
