"""Lake Formation denies GetTable where Glue alone would say that the table does not exist."""

import json

from cloud import tables
from cloud.bed import faults
from cloud.bed.calls import Call
from cloud.bed.gateway import Next
from cloud.bed.proxy import Response
from cloud.workflow import STAGES


class HideTables(faults.Fault):
    def __init__(self) -> None:
        super().__init__(lambda call: call.operation == "GetTable" and call.invocation is not None)

    def strike(self, call: Call, proceed: Next) -> Response:
        message = f"Insufficient Lake Formation permission(s) on {call.parameters['Name']}"
        return call.error(400, "AccessDeniedException", message)


def test_hidden_table_is_created_but_never_replaced(account, lakededup, small, name, clean):
    arguments = ["start", small.source, clean, *small.flags, f"--publish=clean.{name}"]

    with account.faults(HideTables()):
        location = lakededup.json(*arguments)["location"]
        message = lakededup.failure(*arguments)

    assert tables.location(account, f"clean.{name}") == location
    assert f"Lakededup.AccessDenied: read table clean.{name}: access denied by Lake Formation" in message
    assert "kmsKeys" not in message


def test_stack_outputs_each_role_arn(account):
    outputs = json.loads(account.template.path.read_text())["Outputs"]

    for stage in STAGES:
        role = f"{stage.title()}Role"
        logical_id, attribute = outputs[role]["Value"]["Fn::GetAtt"]
        assert (account.template.resources[logical_id]["Type"], attribute) == ("AWS::IAM::Role", "Arn")
        assert role in logical_id
