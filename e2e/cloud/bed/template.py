"""A synthesized template, with its references resolved."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cloud.bed.calls import ACCOUNT, REGION

Properties = dict[str, Any]

PSEUDO_PARAMETERS = {
    "AWS::AccountId": ACCOUNT,
    "AWS::Partition": "aws",
    "AWS::Region": REGION,
    "AWS::URLSuffix": "amazonaws.com",
}
ARNS = {
    "AWS::IAM::Role": f"arn:aws:iam::{ACCOUNT}:role/{{}}",
    "AWS::KMS::Key": f"arn:aws:kms:{REGION}:{ACCOUNT}:key/{{}}",
    "AWS::Lambda::Function": f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:{{}}",
    "AWS::Logs::LogGroup": f"arn:aws:logs:{REGION}:{ACCOUNT}:log-group:{{}}:*",
    "AWS::S3::Bucket": "arn:aws:s3:::{}",
    "AWS::SNS::Topic": f"arn:aws:sns:{REGION}:{ACCOUNT}:{{}}",
    "AWS::SQS::Queue": f"arn:aws:sqs:{REGION}:{ACCOUNT}:{{}}",
    "AWS::StepFunctions::StateMachine": f"arn:aws:states:{REGION}:{ACCOUNT}:stateMachine:{{}}",
}
REFERRED_TO_BY_ARN = {"AWS::SNS::Topic", "AWS::StepFunctions::StateMachine"}


def name_in(arn: str) -> str:
    return arn.replace("/", ":").rpartition(":")[2]


class Template:
    def __init__(self, path: Path, physical_ids: Mapping[str, str] | None = None) -> None:
        """A resource that has not been deployed goes by its logical id."""
        self.path = path
        self.resources: dict[str, Any] = json.loads(path.read_text())["Resources"]
        self.physical_ids = physical_ids or {}

    def of_type(self, kind: str) -> dict[str, Properties]:
        """The properties of each such resource, by its name."""
        return {
            self._name(logical_id): self._resolve(resource.get("Properties", {}))
            for logical_id, resource in self.resources.items()
            if resource["Type"] == kind
        }

    def definitions(self) -> dict[str, Any]:
        machines = self.of_type("AWS::StepFunctions::StateMachine")
        return {name: json.loads(machine["DefinitionString"]) for name, machine in machines.items()}

    def bootstrap(self, function: Properties) -> Path:
        assets = json.loads(Path(str(self.path).replace(".template.json", ".assets.json")).read_text())
        folder: str = assets["files"][function["Code"]["S3Key"].removesuffix(".zip")]["source"]["path"]
        return self.path.parent / folder / "bootstrap"

    def policies_by_role(self) -> dict[str, list[Properties]]:
        """AWS's own managed policies are not in a template, so they allow nothing here."""
        policies = {
            name: [policy["PolicyDocument"] for policy in role.get("Policies", [])]
            for name, role in self.of_type("AWS::IAM::Role").items()
        }
        attached = self.of_type("AWS::IAM::Policy") | self.of_type("AWS::IAM::ManagedPolicy")
        for policy in attached.values():
            for role in policy["Roles"]:
                policies[role].append(policy["PolicyDocument"])
        return policies

    def _name(self, logical_id: str) -> str:
        return name_in(self.physical_ids.get(logical_id, logical_id))

    def _arn(self, logical_id: str) -> str:
        return ARNS[self.resources[logical_id]["Type"]].format(self._name(logical_id))

    def _resolve(self, value: Any) -> Any:
        match value:
            case {"Ref": name} if name in PSEUDO_PARAMETERS:
                return PSEUDO_PARAMETERS[name]
            case {"Ref": name}:
                return (
                    self._arn(name)
                    if self.resources[name]["Type"] in REFERRED_TO_BY_ARN
                    else self._name(name)
                )
            case {"Fn::GetAtt": [name, "Arn"]}:
                return self._arn(name)
            case {"Fn::GetAtt": [name, "Name"]}:
                return self._name(name)
            case {"Fn::Join": [separator, parts]}:
                return separator.join(self._resolve(parts))
            case {"Fn::Split": [separator, text]}:
                return self._resolve(text).split(separator)
            case {"Fn::Select": [index, items]}:
                return self._resolve(items)[index]
            case dict():
                return {key: self._resolve(item) for key, item in value.items()}
            case list():
                return [self._resolve(item) for item in value]
        return value
