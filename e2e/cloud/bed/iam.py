"""Which permissions a call needs, and whether a role's synthesized policies give them."""

import contextlib
import json
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from cloud.bed.calls import ACCOUNT, REGION, Call
from cloud.bed.template import Template

# Operations whose action has another name, from S3's table of required permissions.
S3_ACTIONS = {
    "CompleteMultipartUpload": "PutObject",
    "CreateMultipartUpload": "PutObject",
    "DeleteObjects": "DeleteObject",
    "HeadBucket": "ListBucket",
    "HeadObject": "GetObject",
    "ListMultipartUploads": "ListBucketMultipartUploads",
    "ListObjectsV2": "ListBucket",
    "ListParts": "ListMultipartUploadParts",
    "UploadPart": "PutObject",
}


@dataclass(frozen=True)
class Permission:
    action: str
    resource: str
    prefix: str | None = None
    acl: str | None = None


def needed_by(call: Call) -> list[Permission]:
    parameters, arn = call.parameters, f"arn:aws:{call.service}:{REGION}:{ACCOUNT}"
    action = f"{call.service}:{call.operation}"
    match call.service:
        case "s3":
            return _needed_on_s3(call)
        case "lambda":
            return [Permission("lambda:InvokeFunction", f"{arn}:function:{parameters['function']}")]
        case "states":
            return [Permission(action, parameters.get("stateMachineArn") or parameters["executionArn"])]
        case "secretsmanager":
            return [Permission(action, parameters["SecretId"])]
        case "glue":
            return [Permission(action, f"{arn}:{name}") for name in _glue_resources(call)]
    raise NotImplementedError(f"the permissions that {action} needs")


def _glue_resources(call: Call) -> list[str]:
    """Glue checks each level. A listing shows only what is allowed, so it must allow any name."""
    parameters = call.parameters
    if call.operation in {"GetDatabase", "GetDatabases"}:
        return ["catalog", f"database/{parameters.get('Name', 'any')}"]
    database = parameters["DatabaseName"]
    table = parameters.get("TableName") or parameters.get("TableInput", parameters).get("Name", "any")
    return ["catalog", f"database/{database}", f"table/{database}/{table}"]


def _needed_on_s3(call: Call) -> list[Permission]:
    action = f"s3:{S3_ACTIONS.get(call.operation, call.operation)}"
    bucket, key = f"arn:aws:s3:::{call.parameters['bucket']}", call.parameters["key"]
    if call.operation == "DeleteObjects":
        keys = ElementTree.fromstring(call.request.body).findall(".//{*}Key")
        return [Permission(action, f"{bucket}/{element.text}") for element in keys]
    if not key:
        return [Permission(action, bucket, call.parameters.get("prefix"))]
    needed = [Permission(action, f"{bucket}/{key}")]
    if call.writes and "if-match" in call.request.headers:
        needed.append(Permission("s3:GetObject", f"{bucket}/{key}"))
    if acl := call.request.headers.get("x-amz-acl"):
        needed.append(Permission("s3:PutObjectAcl", f"{bucket}/{key}", acl=acl))
    if source := call.request.headers.get("x-amz-copy-source"):
        needed.append(Permission("s3:GetObject", f"arn:aws:s3:::{source.lstrip('/')}"))
    return needed


class Judge:
    """Asks iam-simulate, which is AGPL and so stays in a process of its own."""

    def __init__(self, template: Template, simulator: subprocess.Popen[str]) -> None:
        self.policies = template.policies_by_role()
        self.simulator = simulator
        self.verdicts: dict[tuple[str, Permission], bool] = {}
        self.lock = threading.Lock()

    def allows(self, role: str, permission: Permission) -> bool:
        with self.lock:
            if (role, permission) not in self.verdicts:
                self.verdicts[role, permission] = self._simulate(role, permission)
            return self.verdicts[role, permission]

    def _simulate(self, role: str, permission: Permission) -> bool:
        context = {"aws:SecureTransport": "true", "aws:ResourceAccount": ACCOUNT}
        if permission.prefix is not None:
            context["s3:prefix"] = permission.prefix
        if permission.acl is not None:
            context["s3:x-amz-acl"] = permission.acl
        simulation = {
            "request": {
                "principal": f"arn:aws:iam::{ACCOUNT}:role/{role}",
                "action": permission.action,
                "resource": {"resource": permission.resource, "accountId": ACCOUNT},
                "contextVariables": context,
            },
            "identityPolicies": [
                {"name": str(number), "policy": policy} for number, policy in enumerate(self.policies[role])
            ],
            "serviceControlPolicies": [],
            "resourceControlPolicies": [],
        }
        assert self.simulator.stdout
        print(json.dumps(simulation), file=self.simulator.stdin, flush=True)
        verdict = self.simulator.stdout.readline().strip()
        assert verdict in {"Allowed", "ImplicitlyDenied", "ExplicitlyDenied"}, f"{permission}: {verdict}"
        return verdict == "Allowed"


@contextlib.contextmanager
def judge(template: Template) -> Iterator[Judge]:
    command = ["node", str(Path(__file__).with_name("judge.mjs"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as simulator:
        yield Judge(template, simulator)
