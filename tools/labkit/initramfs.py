# SPDX-License-Identifier: Apache-2.0
"""Packs what a guest needs before it can see the host's files."""

import lzma
import shutil
from collections.abc import Iterable
from pathlib import Path

from . import host, paths
from .settings import Settings

_BOOT_MODULES = ("virtio_pci", "virtio_rng", "virtio_blk", "virtio_net", "9pnet_virtio", "9p",
                 "overlay")


def _boot_modules(settings: Settings) -> list[Path]:
    """With their dependencies, in loading order, without those that are built in."""
    folder = paths.kernel_folder(settings.kernel)
    names = [*_BOOT_MODULES, *(["ext4"] if settings.from_packages else [])]
    plan = host.run("modprobe", "--dirname", folder, "--config", "/dev/null", "--set-version",
                    (folder / "modules").resolve().name, "--show-depends", "--all", *names)
    files = [line.split()[1] for line in plan.splitlines() if line.startswith("insmod ")]
    # The emulated CPU lacks the instruction that this one needs.
    return [Path(file) for file in dict.fromkeys(files) if "crc32c-intel" not in file]


def fill_local(folder: Path, products: Iterable[Path]) -> None:
    """Nodes get their own copies under /usr/local, so a rebuild cannot disturb a running lab."""
    shutil.copytree(paths.TOOLS / "guest/bin", folder / "bin")
    shutil.copytree(paths.TOOLS / "guest/systemd", folder / "lib/systemd/system")
    for product in products:
        shutil.copy(product, folder / ("lib" if product.suffix == ".ko" else "bin"))


def create(settings: Settings, products: Iterable[Path]) -> None:
    tree = paths.STATE / "initramfs.tree"
    fill_local(tree / "local", products)
    for folder in ("bin", "modules"):
        (tree / folder).mkdir()
    shutil.copy(paths.TOOLS / "guest/init", tree)
    shutil.copy("/bin/busybox", tree / "bin")
    (tree / "bin/sh").symlink_to("busybox")

    for position, module in enumerate(_boot_modules(settings)):
        content = module.read_bytes()
        (tree / f"modules/{position:02}-{module.name.removesuffix('.xz')}").write_bytes(
            lzma.decompress(content) if module.suffix == ".xz" else content)

    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    host.run("cpio", "--create", "--format=newc", "--owner=0:0", "-O", paths.INITRAMFS,
             stdin=names, cwd=tree)
    shutil.rmtree(tree)
