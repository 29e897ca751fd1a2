# SPDX-License-Identifier: Apache-2.0
"""The query APIs of EC2 and Auto Scaling, and the instance metadata service, on a loopback port.

The first argument is a script such as "Stop=hang,stopping Instance=running,stopped": each
call gets its next reply, and the last one for ever. A reply is a state, a capitalised error code,
"hang", or one of FAULTS. "Role=none" takes the role away. The mock prints its URL, then a word
for each call to an API, and ends with its input. With a second argument, it appends those words
to that file instead.
"""
import hashlib
import hmac
import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

REGION, SELF, VICTIM, VOLUME = "eu-west-1", "i-0aaa", "i-0bbb", "vol-0ccc"
ROLE = {"Code": "Success", "AccessKeyId": "ASIAROLE", "SecretAccessKey": "role/secret+",
        "Token": "role-secret-token" + "x" * 1000 + "=="}
KEYS = {"AKIAUSER": ("user/secret+", None), "ASIAROLE": (ROLE["SecretAccessKey"], ROLE["Token"])}
METADATA_TOKEN = "metadata-secret=="
METADATA = {
    "instance-id": SELF,
    "placement/region": REGION,
    "iam/security-credentials/": "fencer",
    "iam/security-credentials/fencer": json.dumps(ROLE),
}
# Items that a script may set, and the words that it has for their values.
SCRIPTED_ITEMS = {"instance-id": "Id", "autoscaling/target-lifecycle-state": "Target"}
ITEM_WORDS = {"own": SELF, "html": "<html>Terminated</html>"}

GROUP = "pr\u00f6d & <test>=100%+" + "x" * 230
HOOK = "stack/EtlmDrain-1"
HOOKS = {
    "ours": [("etlm-launch", "LAUNCHING"), (HOOK, "TERMINATING"), ("logs", "TERMINATING")],
    "foreign": [("logs", "TERMINATING")],
    "two": [(HOOK, "TERMINATING"), ("etlm-old", "TERMINATING")],
}
LIFECYCLE_STATES = {"serving": "InService", "early": "Terminating", "waiting": "Terminating:Wait",
                    "past": "Terminating:Proceed", "retained": "Terminating:Retained"}

STOP = {"Action": "StopInstances", "Force": "true", "SkipOsShutdown": "true"}
EC2_CALLS = [
    ("DryRun", {**STOP, "InstanceId.1": SELF, "DryRun": "true"}),
    ("Self", {"Action": "DescribeInstances", "InstanceId.1": SELF}),
    ("Stop", {**STOP, "InstanceId.1": VICTIM}),
    ("Instance", {"Action": "DescribeInstances", "InstanceId.1": VICTIM}),
    ("Detach", {"Action": "DetachVolume", "VolumeId": VOLUME, "InstanceId": VICTIM,
                "Force": "true"}),
    ("Volume", {"Action": "DescribeVolumes", "VolumeId.1": VOLUME}),
]
ACTION = {"AutoScalingGroupName": GROUP, "LifecycleHookName": HOOK, "InstanceId": SELF}
AUTO_SCALING_CALLS = [
    ("Group", {"Action": "DescribeAutoScalingInstances", "InstanceIds.member.1": SELF}),
    ("Hooks", {"Action": "DescribeLifecycleHooks", "AutoScalingGroupName": GROUP}),
    ("Heartbeat", {"Action": "RecordLifecycleActionHeartbeat", **ACTION}),
    ("Complete", {"Action": "CompleteLifecycleAction", "LifecycleActionResult": "CONTINUE",
                  **ACTION}),
]
SERVICES = {"2016-11-15": ("ec2", EC2_CALLS), "2011-01-01": ("autoscaling", AUTO_SCALING_CALLS)}
ERROR_STATUS = {"DryRunOperation": 412, "UnauthorizedOperation": 403, "AuthFailure": 401,
                "RequestLimitExceeded": 503, "ResourceContention": 500, "ExpiredToken": 403,
                "AccessDenied": 403}

# Each spoils a reply that would otherwise count towards proof.
FAULTS = {
    "truncated": lambda body: body[:-5],
    "stranger": lambda body: body.replace(VICTIM, "i-0ddd").replace(VOLUME, "vol-0ddd"),
    "hollow": lambda body: re.sub("<(attachmentSet|instanceState)>.*</\\1>", "", body),
    "huge": lambda body: body + " " * 1000000,
    "html": lambda body: "<html><body>Welcome</body></html>",
}


def element(name, *children, **fields):
    inner = "".join(element(key, value) for key, value in fields.items()) + "".join(children)
    return f"<{name}>{inner}</{name}>"


def attachment(instance, status):
    return element("item", volumeId=VOLUME, instanceId=instance, device="/dev/sdf", status=status)


def result(form, state):
    action, instance = form["Action"], form.get("InstanceId.1")
    if action == "StopInstances":
        inner = element("instancesSet", element(
            "item", instanceId=instance, currentState=element("name", state),
            previousState=element("name", "running")))
    elif action == "DescribeInstances":
        inner = element("reservationSet", element("item", instancesSet=element(
            "item", instanceId=instance, instanceState=element("name", state))))
    elif action == "DetachVolume":
        inner = element("volumeId", VOLUME) + element("instanceId", VICTIM) + element(
            "status", state)
    else:
        attachments = attachment(SELF, "attached")
        if state != "absent":
            attachments += attachment(VICTIM, state)
        inner = element("volumeSet", element(
            "item", volumeId=VOLUME, status="in-use", attachmentSet=attachments))
    return ('<?xml version="1.0" encoding="UTF-8"?>\n'
            f'<{action}Response xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">\n'
            f'  <requestId>1</requestId>\n  {inner}\n</{action}Response>')


def auto_scaling_result(form, word):
    action, inner = form["Action"], ""
    if action == "DescribeAutoScalingInstances":
        inner = element("AutoScalingInstances", "" if word == "none" else element(
            "member", InstanceId=SELF, AutoScalingGroupName=escape(GROUP),
            LifecycleState=LIFECYCLE_STATES[word]))
    elif action == "DescribeLifecycleHooks":
        # A real hook waits at least 30 s.
        inner = element("LifecycleHooks", *(
            element("member", LifecycleHookName=name, HeartbeatTimeout="1",
                    LifecycleTransition=f"autoscaling:EC2_INSTANCE_{transition}")
            for name, transition in HOOKS[word]))
    return (f'<{action}Response xmlns="http://autoscaling.amazonaws.com/doc/2011-01-01/">\n'
            f'  {element(action + "Result", inner)}\n'
            f'  {element("ResponseMetadata", RequestId="1")}\n</{action}Response>')


def renew_role():
    """From now on only the new credentials are good."""
    ROLE["Token"] += "y"
    KEYS["ASIAROLE"] = (ROLE["SecretAccessKey"], ROLE["Token"])
    METADATA["iam/security-credentials/fencer"] = json.dumps(ROLE)


def is_signed(headers, body, service):
    """Checks a version 4 signature of a POST to the root."""
    match = re.fullmatch(
        rf"AWS4-HMAC-SHA256 Credential=(\w+)/(\d{{8}}/{REGION}/{service}/aws4_request), ?"
        r"SignedHeaders=(\S+), ?Signature=(\w+)", headers.get("Authorization", ""))
    if not match or match[1] not in KEYS:
        return False
    key_id, scope, names, signature = match.groups()
    secret, token = KEYS[key_id]
    required = {"host"} | {name.lower() for name in headers if name.lower().startswith("x-amz-")}
    if headers["X-Amz-Security-Token"] != token or not required <= set(names.split(";")):
        return False
    lines = [f"{name}:{headers[name]}" for name in sorted(names.split(";"))]
    request = "\n".join(["POST", "/", "", *lines, "", names, hashlib.sha256(body).hexdigest()])
    text = "\n".join(["AWS4-HMAC-SHA256", headers["X-Amz-Date"], scope,
                      hashlib.sha256(request.encode()).hexdigest()])
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature


class Handler(BaseHTTPRequestHandler):
    script = {}
    log = sys.stdout

    def log_message(self, *args):
        pass

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body.encode())))
        try:
            self.end_headers()
            self.wfile.write(body.encode())
        except ConnectionError:
            pass  # The client may stop reading a huge reply.

    def next_reply(self, call, default):
        replies = self.script.get(call, [default])
        return replies.pop(0) if len(replies) > 1 else replies[0]

    def refuse(self, code, service):
        # EC2 too may quote the request, token and all.
        error = element("Error", Code=code, Message=self.headers.get("X-Amz-Security-Token", ""))
        self.answer(ERROR_STATUS.get(code, 400),
                    element("Response", Errors=error, RequestID="1") if service == "ec2"
                    else element("ErrorResponse", error, RequestId="1"))

    def do_PUT(self):
        asked = self.headers["X-aws-ec2-metadata-token-ttl-seconds"]
        if self.path == "/latest/api/token" and asked:
            self.answer(200, METADATA_TOKEN)
        else:
            self.answer(400, "")

    def do_GET(self):
        item = self.path.removeprefix("/latest/meta-data/")
        value = self.next_reply(SCRIPTED_ITEMS.get(item), METADATA.get(item, "none"))
        if self.headers["X-aws-ec2-metadata-token"] != METADATA_TOKEN:
            self.answer(401, "")
        elif value == "hang":
            threading.Event().wait()
        elif value == "none" or ("Role" in self.script and item.startswith("iam/")):
            self.answer(404, "")
        else:
            self.answer(200, ITEM_WORDS.get(value, value))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        form = dict(parse_qsl(body.decode()))
        service, calls = SERVICES[form.pop("Version")]
        call = next((name for name, known in calls if form == known), "Unknown")
        reply = self.next_reply(call, "InvalidAction")
        print(call + " ", end="", file=self.log, flush=True)
        if self.path != "/" or not is_signed(self.headers, body, service):
            self.refuse("AuthFailure", service)
        elif reply == "hang":
            threading.Event().wait()
        elif reply in FAULTS:
            state = "stopped" if "InstanceId.1" in form else "absent"
            self.answer(200, FAULTS[reply](result(form, state)))
        elif reply[0].isupper():
            if reply == "ExpiredToken":
                renew_role()
            self.refuse(reply, service)
        elif service == "autoscaling":
            self.answer(200, auto_scaling_result(form, reply))
        else:
            self.answer(200, result(form, reply))


def main():
    for rule in sys.argv[1].split():
        call, replies = rule.split("=")
        Handler.script[call] = replies.split(",")
    if len(sys.argv) > 2:
        Handler.log = open(sys.argv[2], "a")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
