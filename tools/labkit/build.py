# SPDX-License-Identifier: Apache-2.0
"""Builds the project's programs and module for the guests, once for all labs of a run."""

from functools import cache
from pathlib import Path

from . import host, paths

_TIMEOUT_S = 1200


@cache
def prepare_host(*extras: str) -> None:
    host.run(paths.TOOLS / "setup", *extras, timeout_s=_TIMEOUT_S)


@cache
def programs(*targets: str) -> list[Path]:
    if not (paths.BUILD / "build.ninja").exists():
        host.run("cmake", "-S", paths.CHECKOUT, "-B", paths.BUILD, "-G", "Ninja")
    host.run("cmake", "--build", paths.BUILD, "--target", *targets, timeout_s=_TIMEOUT_S)
    return [paths.BUILD / "bin" / target for target in targets]


@cache
def passthrough() -> Path:
    program = paths.BUILD / "bin/passthrough_ll"
    host.run("cc", "-O2", "/usr/share/doc/libfuse3-dev/examples/passthrough_ll.c", "-o", program,
             *host.run("pkg-config", "--cflags", "--libs", "fuse3").split())
    return program


@cache
def module(kernel: str) -> Path:
    host.run(paths.TOOLS / "build-module", "--kernel", kernel, timeout_s=_TIMEOUT_S)
    return paths.BUILD / "kmod" / kernel / "lock_etcd.ko"


@cache
def image(kernel: str) -> None:
    host.run(paths.TOOLS / "build-image", "--kernel", kernel, timeout_s=_TIMEOUT_S)


@cache
def test_module(name: str, kernel: str) -> Path:
    """The one in test/NAME."""
    host.run(paths.TOOLS / "build-module", "--kernel", kernel, "--test", name, timeout_s=_TIMEOUT_S)
    module, = (paths.BUILD / name / kernel).glob("*.ko")
    return module
