"""The fields that both kinds of config have."""

from collections.abc import Sequence

from fakeperf.core.call import Call
from fakeperf.nvidia import rules as shared_rules
from fakeperf.nvidia.catalog import Activity
from fakeperf.nvidia.schedule import Schedule
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvpw.config import rules
from fakeperf.nvpw.config.listing import copy_out
from fakeperf.nvpw.status import Status


def chosen_activity(call: Call, p: Params, accepted: Sequence[Activity]) -> Activity:
    if p.activityKind not in accepted:
        raise call.refuse(shared_rules.BAD_VALUE, Status.INVALID_ARGUMENT, f"was given activityKind {p.activityKind}")
    return Activity(p.activityKind)


def serve_image(call: Call, p: Params, schedule: Schedule, status_if_none: int) -> None:
    if schedule.image is None:
        raise call.refuse(rules.NOT_GENERATED, status_if_none, "came before GenerateConfigImage")
    if schedule.image_outdated:
        call.flag(rules.IMAGE_OUTDATED, "gave the image of the config as it was at the last GenerateConfigImage")
    copy_out(call, p, schedule.image)
