"""RedriveExecution: the same execution goes on from the state that failed, with that state's input."""

import time
from typing import Any

from moto.core.exceptions import JsonRESTError
from moto.core.responses import ActionResult
from moto.stepfunctions.parser.api import ExecutionStatus
from moto.stepfunctions.parser.asl.component.common.flow.start_at import StartAt
from moto.stepfunctions.parser.asl.component.state.state import CommonStateField
from moto.stepfunctions.responses import StepFunctionResponse

from cloud.bed.moto_mends import Function, around

_redrive_dates: dict[str, float] = {}


@around(CommonStateField, "_eval_body")
def _remember_the_state(original: Function, self: Any, env: Any) -> None:
    if not env.is_frame():
        env.last_entered = self.name, env.states.get_input()
    original(self, env)


def _redrive(self: Any) -> Any:
    execution = self.stepfunction_backend.describe_execution(self._get_param("executionArn"))
    if execution.exec_status in (ExecutionStatus.RUNNING, ExecutionStatus.SUCCEEDED):
        raise JsonRESTError(
            "ExecutionNotRedrivable", f"Execution is {execution.status} and cannot be redriven"
        )
    before = execution.exec_worker.env
    state, state_input = before.last_entered

    worker = execution._get_start_execution_worker()
    program, env = worker._get_evaluation_entrypoint(), worker._get_evaluation_environment()
    program.start_at = StartAt(state)
    env.states.reset(state_input)
    env.event_manager, env.map_run_record_pool_manager = (
        before.event_manager,
        before.map_run_record_pool_manager,
    )
    worker._get_evaluation_entrypoint, worker._get_evaluation_environment = lambda: program, lambda: env

    execution.exec_worker, execution.exec_status = worker, ExecutionStatus.RUNNING
    execution.error = execution.cause = execution.stop_date = None
    redrive_date = _redrive_dates[self._get_param("executionArn")] = time.time()
    worker.start()
    return ActionResult({"redriveDate": redrive_date})


@around(StepFunctionResponse, "describe_execution")
def _add_redrive_date(original: Function, self: Any) -> Any:
    redrive_date = _redrive_dates.get(self._get_param("executionArn"))
    return ActionResult(original(self).result | {"redriveDate": redrive_date})


StepFunctionResponse.redrive_execution = _redrive
