# SPDX-License-Identifier: Apache-2.0
"""Real programs on etlmfs. What one node makes, another checks."""

from lab_case import ETLMFS_ONLY, LabCase, slow
from labkit import paths
from labkit.lab import on_each
from labkit.workload import new_folder

_GIT = "git -c user.name=lab -c user.email=lab@lab.invalid"
_TIMEOUT_S = 3000


class Applications(LabCase):
    stacks = ETLMFS_ONLY
    on_host = True

    def setUp(self) -> None:
        super().setUp()
        self.folder = new_folder(self.node1)

    def copy_sources(self, members: str) -> None:
        self.node1.run(f"set -o pipefail; mkdir {self.folder}/source && tar -c -C {paths.CHECKOUT} "
                       f"--exclude=./build --exclude=./.git --exclude=__pycache__ {members} | "
                       f"tar -x --no-same-owner -C {self.folder}/source", _TIMEOUT_S)

    def test_fio_verifies_a_peers_writes(self) -> None:
        jobs = ("--name=small --rw=randwrite --bsrange=512-64k",
                "--name=direct --rw=randwrite --bs=4k --direct=1",
                "--name=large --rw=write --bs=1M",
                "--name=mapped --rw=randwrite --bs=4k --ioengine=mmap")
        fio = (f"fio --directory={self.folder} --size={self.size(short=2, full=128)}M "
               "--verify=crc32c --verify_fatal=1 --verify_state_save=0 --end_fsync=1")
        self.node1.run(f"{fio} {' '.join(jobs)}", _TIMEOUT_S)
        on_each([self.node2, self.node3],
                lambda node: node.run(f"{fio} --verify_only {' '.join(jobs)}", _TIMEOUT_S))

    def test_sqlite_writers_lose_no_update(self) -> None:
        turns = self.size(short=5, full=300)
        sqlite = f"sqlite3 -bail -cmd '.timeout 100000' {self.folder}/db"
        self.node1.run(f"{sqlite} 'create table log(n integer primary key, node)'")
        on_each(self.nodes, lambda node: node.run(
            f"for _ in {{1..{turns}}}; do echo 'begin immediate; "
            f"insert into log select count(*), {node.number} from log; commit;'; done | {sqlite}",
            _TIMEOUT_S))
        for node in self.nodes:
            self.assertEqual(
                node.run(f"{sqlite} 'pragma integrity_check; select count(*), max(n) from log'"),
                f"ok\n{3 * turns}|{3 * turns - 1}\n")

    @slow
    def test_git_clone_passes_fsck(self) -> None:
        self.copy_sources("." if self.rig.full else "./src/base")
        self.node1.run(f"cd {self.folder}/source && git init -q && git add -A && "
                       f"{_GIT} commit -qm all", _TIMEOUT_S)
        self.node2.run(f"cd {self.folder} && git clone -q --no-local source clone", _TIMEOUT_S)
        self.assertEqual(self.node3.run(
            f"cd {self.folder}/clone && git fsck --full --strict && git status --porcelain && "
            f"diff -r src/base {paths.CHECKOUT}/src/base", _TIMEOUT_S), "")

    @slow
    def test_this_project_builds(self) -> None:
        self.copy_sources(".")
        target = "all" if self.rig.full else "mkfs.etlmfs"
        build = f"cd {self.folder} && cmake --build build --target {target}"
        self.node2.run(f"cd {self.folder} && cmake -S source -B build -G Ninja && {build} -j 2",
                       _TIMEOUT_S)
        self.assertIn("no work to do", self.node3.run(build, _TIMEOUT_S))
        self.assertIn("usage:", self.node1.run(f"{self.folder}/build/bin/mkfs.etlmfs --help"))
