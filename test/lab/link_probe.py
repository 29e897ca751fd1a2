# SPDX-License-Identifier: Apache-2.0
"""Runs in a guest. Sends lock_etcd each named message, and prints the error that it answers."""

import errno
import os
import socket
import struct
import sys

NETLINK_GENERIC, REQUEST_AND_ACK, NLMSG_ERROR = 16, 5, 2
CONTROL_FAMILY, GET_FAMILY, FAMILY_ID, FAMILY_NAME = 16, 3, 1, 2
# From kmod/shared/etlm_link.h.
ATTACH, RECORDS = 1, 2
ATTR_VERSION, ATTR_RECORDS, ATTR_SERIAL = 1, 2, 3
KIND_SYNCED, KIND_MEMBERS, KIND_LEFT = 2, 13, 15
NOBODY = 65534

link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)
link.settimeout(10)


def attribute(kind, value):
    return struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def call(family, command, attributes):
    """Returns the errno and the attributes of the last reply before it."""
    body = struct.pack("BBH", command, 1, 0) + attributes
    link.send(struct.pack("IHHII", 16 + len(body), family, REQUEST_AND_ACK, 0, 0) + body)
    reply = b""
    while struct.unpack_from("H", message := link.recv(65536), 4)[0] != NLMSG_ERROR:
        reply = message[20:]
    return -struct.unpack_from("i", message, 16)[0], reply


def find_family():
    _, reply = call(CONTROL_FAMILY, GET_FAMILY, attribute(FAMILY_NAME, b"etlm\0"))
    while (header := struct.unpack_from("HH", reply))[1] != FAMILY_ID:
        reply = reply[(header[0] + 3) & ~3:]
    return struct.unpack_from("H", reply, 4)[0]


def attach(version):
    return ATTACH, attribute(ATTR_VERSION, struct.pack("I", version))


def records(content, serial=1):
    return RECORDS, (attribute(ATTR_RECORDS, content)
                     + attribute(ATTR_SERIAL, struct.pack("I", serial)))


def last_slot_failed(generation):
    """For the first mount since the load, in slot 1."""
    return struct.pack("4I6Q", KIND_MEMBERS, 1, generation, 1, 1, 0, 0, 0, 0, 1 << 63)


MESSAGES = {
    "attach": attach(1),
    "attach-newer": attach(2),
    "empty": records(b""),
    "second": records(b"", serial=2),
    "truncated": records(b"\x0c\0\0\0"),
    "unknown-kind": records(struct.pack("II", 999, 1)),
    "wrong-side": records(struct.pack("II", KIND_SYNCED, 1)),
    "unknown-space": records(struct.pack("II", KIND_LEFT, 99999)),
    "last-slot-fails-twice": records(last_slot_failed(1000) + last_slot_failed(1001)),
}

etlm = find_family()
for word in sys.argv[1:]:
    if word == "as-nobody":
        os.setuid(NOBODY)
    else:
        print(errno.errorcode.get(call(etlm, *MESSAGES[word])[0], "ok"))
