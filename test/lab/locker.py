# SPDX-License-Identifier: Apache-2.0
"""Locks bytes of the file that it is given, in a guest or on the host. See lockers.py.

Prints its pid and "ready". Then, for each line of "TAG ORDER OWNER [MODE START LENGTH]", it prints
an answer and the tag. Owner 0 is the process; 1 and 2 are open file descriptions.
"""

import errno
import fcntl
import os
import signal
import struct
import sys

FLOCK = struct.Struct("hhqqi4x")
MODES = {"READ": fcntl.F_RDLCK, "WRITE": fcntl.F_WRLCK, "UNLOCK": fcntl.F_UNLCK}
COMMANDS = {"try": (fcntl.F_SETLK, fcntl.F_OFD_SETLK), "wait": (fcntl.F_SETLKW, fcntl.F_OFD_SETLKW),
            "test": (fcntl.F_GETLK, fcntl.F_OFD_GETLK)}

files = [os.open(sys.argv[1], os.O_RDWR) for _ in range(3)]


def interrupt(*_):
    raise InterruptedError(errno.EINTR, "")


def held(owner):
    with open(f"/proc/self/fdinfo/{files[owner]}") as info:
        locks = [line.split() for line in info if line.startswith("lock:")]
    return ",".join(sorted(f"{mode} {first} {0 if last == 'EOF' else int(last) - int(first) + 1}"
                           for *_, mode, _, _, first, last in locks))


def call(order, owner, mode, start, length):
    request = FLOCK.pack(MODES[mode], os.SEEK_SET, int(start), int(length), 0)
    kind, _, start, length, pid = FLOCK.unpack(
        fcntl.fcntl(files[owner], COMMANDS[order][owner > 0], request))
    if order != "test" or kind == fcntl.F_UNLCK:
        return "ok"
    return f"{'WRITE' if kind == fcntl.F_WRLCK else 'READ'} {start} {length} {pid}"


def answer(order, owner, *words):
    if order == "list":
        return held(int(owner))
    if order == "close":
        os.close(files[int(owner)])
        files[int(owner)] = os.open(sys.argv[1], os.O_RDWR)
        return "ok"
    return call(order, int(owner), *words)


signal.signal(signal.SIGUSR1, interrupt)
os.write(1, f"{os.getpid()}\nready\n".encode())
for line in sys.stdin:
    tag, *request = line.split()
    try:
        result = answer(*request)
    except OSError as error:
        result = errno.errorcode[error.errno]
    os.write(1, f"{result}\n{tag}\n".encode())
