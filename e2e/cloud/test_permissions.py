"""The gateway judges every call of every test by the synthesized policies. These tests look at refusals."""

import pytest

from cloud import tables
from cloud.bed import faults
from cloud.bed.calls import ACCOUNT, REGION
from cloud.bed.iam import Permission
from cloud.bed.template import name_in
from cloud.workflow import MACHINE, NAME, STAGES, invocations

GLUE = f"arn:aws:glue:{REGION}:{ACCOUNT}"


def test_no_role_can_change_a_source(account):
    changes = [
        *(
            Permission(f"s3:{a}", "arn:aws:s3:::lake/raw/t/0.parquet")
            for a in ("PutObject", "DeleteObject", "AbortMultipartUpload")
        ),
        *(
            Permission(f"glue:{a}", f"{GLUE}:table/raw/t")
            for a in ("UpdateTable", "DeleteTable", "BatchDeletePartition")
        ),
        Permission("s3:PutObject", "arn:aws:s3:::lake/clean_old/0.parquet"),
        Permission("s3:PutObjectAcl", "arn:aws:s3:::lake/raw/t/0.parquet", acl="bucket-owner-full-control"),
        Permission("s3:PutObjectAcl", "arn:aws:s3:::lake/clean/0.parquet", acl="public-read"),
    ]
    roles, judge = account.template.policies_by_role(), account.gateway.judge

    assert len(roles) > len(STAGES)
    assert [(role, change) for role in roles for change in changes if judge.allows(role, change)] == []
    assert any(
        judge.allows(role, Permission("s3:PutObject", "arn:aws:s3:::lake/clean/0.parquet")) for role in roles
    )


def test_the_calls_that_aws_makes_for_a_role_are_allowed(account):
    """They do not pass the gateway: Lambda's logging, and Step Functions' handling of a Map's children."""
    template, needed = account.template, []
    for function in template.of_type("AWS::Lambda::Function").values():
        stream = (
            f"arn:aws:logs:{REGION}:{ACCOUNT}:log-group:{function['LoggingConfig']['LogGroup']}:log-stream:s"
        )
        needed += [
            (function["Role"], f"logs:{action}", stream) for action in ("CreateLogStream", "PutLogEvents")
        ]
    role = template.of_type("AWS::StepFunctions::StateMachine")[NAME]["RoleArn"]
    needed.append((role, "states:StartExecution", MACHINE))
    labels = [
        state["Label"] for state in template.definitions()[NAME]["States"].values() if state["Type"] == "Map"
    ]
    for label in labels:
        child = f"arn:aws:states:{REGION}:{ACCOUNT}:execution:{NAME}/{label}:child"
        needed += [(role, f"states:{verb}Execution", child) for verb in ("Describe", "Stop", "Redrive")]

    assert len(labels) == 3
    judge = account.gateway.judge
    assert [call for call in needed if not judge.allows(name_in(call[0]), Permission(*call[1:]))] == []


@pytest.mark.parametrize(
    ("source", "destination", "publish", "action"),
    [
        ("s3://lake/private/t", "s3://lake/clean/t", "clean.t", "s3:ListBucket"),
        ("s3://lake/raw/small", "s3://lake/raw/output", "clean.t", "s3:PutObject"),
        ("s3://lake/raw/small", "s3://lake/clean/t", "raw.t", "glue:GetDatabase"),
    ],
)
def test_what_the_config_does_not_name_is_denied(
    account, lakededup, small, source, destination, publish, action
):
    with account.recording() as calls:
        message = lakededup.failure("start", source, destination, *tables.FLAGS, "--publish", publish)

    assert "Lakededup.AccessDenied" in message
    assert action in message
    assert invocations(calls) == {"plan": 1}
    assert account.s3.keys(destination) == []
    assert action in {permission.action for _, permission in account.gateway.denials}
    account.gateway.denials.clear()


@pytest.mark.parametrize(
    ("operation", "action"),
    [
        ("GetObject", "s3:GetObject"),
        ("PutObject", "s3:PutObject"),
        ("DeleteObjects", "s3:DeleteObject"),
        ("ListMultipartUploads", "s3:ListBucketMultipartUploads"),
        ("ListParts", "s3:ListMultipartUploadParts"),
        ("AbortMultipartUpload", "s3:AbortMultipartUpload"),
    ],
)
def test_plan_names_an_action_that_the_bucket_denies(account, lakededup, small, name, operation, action):
    deny = faults.Deny(lambda call: call.operation == operation and call.parameters["bucket"] == "lake")

    with account.faults(deny), account.recording() as calls:
        message = lakededup.failure("start", small.source, f"s3://lake/clean/{name}", *small.flags)

    assert f"{action}:" in message
    assert invocations(calls) == {"plan": 1}
