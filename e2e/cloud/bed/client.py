"""Calls that a test makes itself: to Glue, Step Functions, CloudFormation and, beyond pyarrow's reach, S3."""

import hashlib
import hmac
import json
import os
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from xml.etree import ElementTree

from cloud.bed.calls import REGION
from cloud.bed.proxy import Handler, Request, Upstream

TARGETS = {"glue": "AWSGlue", "states": "AWSStepFunctions", "secretsmanager": "secretsmanager"}


class AWSError(Exception):
    pass


def _post(handler: Handler, access_key: str, service: str, headers: dict[str, str], body: str) -> bytes:
    # moto routes by the credential's scope, and checks no signature.
    credential = f"Credential={access_key}/20270101/{REGION}/{service}/aws4_request"
    headers["authorization"] = f"AWS4-HMAC-SHA256 {credential}, SignedHeaders=host, Signature=0"
    response = handler(Request("POST", "/", headers, body.encode()))
    if response.status != 200:
        raise AWSError(response.read().decode())
    return response.read()


def call(handler: Handler, access_key: str, service: str, operation: str, parameters: dict[str, Any]) -> Any:
    headers = {
        "x-amz-target": f"{TARGETS[service]}.{operation}",
        "content-type": "application/x-amz-json-1.1",
    }
    return json.loads(_post(handler, access_key, service, headers, json.dumps(parameters)) or "{}")


def physical_ids(handler: Handler, template: Path) -> dict[str, str]:
    form = urlencode(
        {"Action": "ListStackResources", "StackName": template.name.removesuffix(".template.json")}
    )
    headers = {"content-type": "application/x-www-form-urlencoded"}
    listing = ElementTree.fromstring(_post(handler, "user", "cloudformation", headers, form))
    return {
        member.findtext("{*}LogicalResourceId", ""): physical_id
        for member in listing.findall(".//{*}member")
        if (physical_id := member.findtext("{*}PhysicalResourceId"))
    }


def send_signed(s3: Upstream, request: Request) -> bytes:
    """Sign a request whose path and query are in canonical form, and return the response's body."""
    now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256(request.body).hexdigest()
    required = {"host": s3.address, "x-amz-content-sha256": digest, "x-amz-date": now}
    headers = dict(sorted((request.headers | required).items()))
    path, _, query = request.target.partition("?")
    names, lines = ";".join(headers), [f"{name}:{value}" for name, value in headers.items()]
    canonical = "\n".join([request.method, path, query, *lines, "", names, digest])
    scope = f"{now[:8]}/{REGION}/s3/aws4_request"
    text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
    signature = f"AWS4{os.environ['AWS_SECRET_ACCESS_KEY']}".encode()
    for part in [*scope.split("/"), text]:
        signature = hmac.digest(signature, part.encode(), "sha256")
    credential = f"Credential={os.environ['AWS_ACCESS_KEY_ID']}/{scope}"
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 {credential}, SignedHeaders={names}, Signature={signature.hex()}"
    )
    response = s3(Request(request.method, request.target, headers, request.body))
    assert response.status == 200, response.read()
    return response.read()


def pending_uploads(s3: Upstream, bucket: str, prefix: str) -> list[str]:
    """The keys of multipart uploads that are neither completed nor aborted, and so are billed."""
    query = urlencode({"prefix": prefix, "uploads": ""})
    listing = ElementTree.fromstring(send_signed(s3, Request("GET", f"/{bucket}?{query}", {})))
    return [key.text or "" for key in listing.findall("{*}Upload/{*}Key")]
