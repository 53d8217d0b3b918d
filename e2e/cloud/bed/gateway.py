"""The one endpoint that clients see. It records, disturbs, judges and routes their calls."""

import functools
import os
from collections.abc import Callable
from dataclasses import replace

from cloud.bed import iam
from cloud.bed.calls import ACCOUNT, REGION, Call
from cloud.bed.lambdas import Lambdas
from cloud.bed.proxy import Request, Response, Upstream

Next = Callable[[Call], Response]
Fault = Callable[[Call, Next], Response]


class Gateway:
    def __init__(self, control_plane: str, lambdas: Lambdas, judge: iam.Judge) -> None:
        self.s3, self.control_plane = Upstream(os.environ["AWS_ENDPOINT_URL"]), Upstream(control_plane)
        self.lambdas, self.judge = lambdas, judge
        # The person at the terminal, who may do anything. Every other access key starts with a role's name.
        self.user = os.environ["AWS_ACCESS_KEY_ID"]
        # For clients, once the gateway has an address.
        self.environment: dict[str, str] = {}
        self.bucket_regions: dict[str, str] = {}
        self.faults: list[Fault] = []
        self.calls: list[Call] = []
        self.denials: list[tuple[str, iam.Permission]] = []

    def __call__(self, request: Request) -> Response:
        call = Call.parse(request)
        if sandbox := self.lambdas.sandboxes.get(call.access_key):
            call.invocation = sandbox.invocation
        self.calls.append(replace(call, request=replace(request, body=b"")))
        proceed: Next = self._answer
        for fault in reversed(self.faults):
            proceed = functools.partial(_apply, fault, proceed)
        return proceed(call)

    def _answer(self, call: Call) -> Response:
        if call.service == "s3":
            region = self.bucket_regions.get(call.parameters["bucket"], REGION)
            if call.operation == "HeadBucket":
                return self._head_bucket(call, region)
            if call.region != region:
                message = (
                    "The bucket you are attempting to access must be addressed using the specified endpoint."
                )
                return call.error(301, "PermanentRedirect", message)
        if call.access_key != self.user and (refusal := self._refusal(call, iam.needed_by(call))):
            return refusal
        match call.service:
            case "s3":
                return self._on_s3(call)
            case "lambda":
                return self.lambdas.invoke(call, self.environment)
        return self.control_plane(call.request)

    def _head_bucket(self, call: Call, region: str) -> Response:
        """Only this operation promises the region, and it does so in a denial too, which is no failure."""
        (permission,) = iam.needed_by(call)
        if call.region != region:
            status = 301
        elif call.access_key == self.user or self.judge.allows(call.role, permission):
            status = self._on_s3(call).status
        else:
            status = 403
        return Response.of(status, b"", {"x-amz-bucket-region": region})

    def _on_s3(self, call: Call) -> Response:
        # All callers share a secret, and a signature does not cover the access key.
        headers = call.request.headers
        authorization = headers["authorization"].replace(f"={call.access_key}/", f"={self.user}/")
        response = self.s3(replace(call.request, headers=headers | {"authorization": authorization}))
        if (
            response.status == 404
            and call.operation in {"GetObject", "HeadObject"}
            and call.access_key != self.user
        ):
            # S3 admits that a key is missing only to a caller who may list the bucket.
            listing = iam.Permission("s3:ListBucket", f"arn:aws:s3:::{call.parameters['bucket']}")
            if not self.judge.allows(call.role, listing):
                return denial(call, listing)
        return response

    def _refusal(self, call: Call, needed: list[iam.Permission]) -> Response | None:
        for permission in needed:
            if not self.judge.allows(call.role, permission):
                self.denials.append((call.role, permission))
                return denial(call, permission)
        return None


def _apply(fault: Fault, proceed: Next, call: Call) -> Response:
    return fault(call, proceed)


def denial(call: Call, permission: iam.Permission) -> Response:
    """As terse as S3 is to another account: the caller cannot count on being told the action."""
    if call.service == "s3":
        return call.error(403, "AccessDenied", "Access Denied")
    user = f"arn:aws:sts::{ACCOUNT}:assumed-role/{call.access_key}"
    message = (
        f"User: {user} is not authorized to perform: {permission.action} on resource: {permission.resource}"
    )
    return call.error(400, "AccessDeniedException", message)
