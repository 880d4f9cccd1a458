"""Command lists, and the samples that are begun, continued and copied on them."""

from fakeperf.core import rules as core_rules
from fakeperf.core.call import Call
from fakeperf.core.registry import PLAIN
from fakeperf.gpa import rules
from fakeperf.gpa.arguments import give_handle, invalid, require
from fakeperf.gpa.library import GpaLibrary
from fakeperf.gpa.objects import CommandList, Context, Sample, Session
from fakeperf.gpa.registry import COMMAND_LIST, SESSION, api_call
from fakeperf.gpa.states import Event, SessionState
from fakeperf.gpa.status import Status
from fakeperf.gpa.submissions import SeenList

_NO_LIST, _PRIMARY, _SECONDARY = range(3)


@api_call("BeginCommandList", takes=[SESSION])
def begin_command_list(
    library: GpaLibrary, call: Call, session: Session, pass_index: int, native: int, type_: int, output: int
) -> None:
    call.detail = f"pass {pass_index}"
    session.check(call, Event.BEGIN_LIST)
    _check_native_list(library, call, native, type_)
    require(call, output=output)
    held = call.process.handles.live.get(call.memory.read_value(output, "P"))
    if held and isinstance(held.target, Context | Session | CommandList) and held.target.api == library.api:
        message = f"found the {held.kind} from {held.origin} in its output variable"
        raise call.refuse(rules.LIST_HANDLE_REUSED, Status.COMMAND_LIST_ALREADY_STARTED, message)
    if pass_index >= len(session.passes):
        call.memory.write_value(output, "P", 0)
        message = f"was given pass {pass_index}, and the session has {len(session.passes)}"
        raise call.refuse(rules.PASS_INDEX, Status.FAILED, message)
    session.context.need_gpu(call, Status.FAILED)

    pass_ = session.passes[pass_index]
    commands = CommandList(session, pass_, call.origin, secondary=type_ == _SECONDARY)
    pass_.lists[give_handle(call, commands, output, must_destroy=False)] = commands
    if library.api == "vk":
        commands.seen = SeenList.of(call, native, session.context.gpu)
    session.fire(call, Event.BEGIN_LIST)
    if session.state is SessionState.RUNNING:
        pass_.fire(call, Event.BEGIN_LIST)


def _check_native_list(library: GpaLibrary, call: Call, native: int, type_: int) -> None:
    if type_ not in (_NO_LIST, _PRIMARY, _SECONDARY):
        raise invalid(call, f"the command list type {type_}")
    if not library.has_command_lists:
        if native or type_ != _NO_LIST:
            raise invalid(call, "a command list or a list type, and this graphics API has neither")
    elif not native:
        raise call.refuse(core_rules.NULL_POINTER, Status.NULL_POINTER, "was given a null command list")
    elif type_ == _NO_LIST:
        raise invalid(call, "a command list that is neither primary nor secondary")


@api_call("EndCommandList", takes=[COMMAND_LIST])
def end_command_list(library: GpaLibrary, call: Call, commands: CommandList) -> None:
    commands.fire(call, Event.END_LIST)
    if sample := commands.current:
        # No mistake yet: another list may continue it.
        sample.undergo(Event.END_LIST)
    commands.close_sample(call)


def _check_pass(library: GpaLibrary, call: Call, commands: CommandList) -> None:
    passes = library.pass_count(call, commands.session)
    if commands.pass_.index >= passes:
        message = f"used pass {commands.pass_.index}, and the session's counters now need {passes}"
        raise call.refuse(rules.PASS_INDEX, Status.INDEX_OUT_OF_RANGE, message)


@api_call("BeginSample", takes=[PLAIN, COMMAND_LIST])
def begin_sample(library: GpaLibrary, call: Call, sample_id: int, commands: CommandList) -> None:
    call.detail = str(sample_id)
    _check_pass(library, call, commands)
    commands.check(call, Event.BEGIN_SAMPLE)
    if earlier := commands.pass_.samples.get(sample_id):
        message = f"reused the id of sample {sample_id} from {earlier.origin}"
        raise call.refuse(rules.SAMPLE_ID_REUSED, Status.FAILED, message)
    commands.session.fire(call, Event.BEGIN_SAMPLE)
    commands.fire(call, Event.BEGIN_SAMPLE)
    commands.open_sample(call, Sample(sample_id, call.origin, commands.secondary))


@api_call("EndSample", takes=[COMMAND_LIST])
def end_sample(library: GpaLibrary, call: Call, commands: CommandList) -> None:
    _check_pass(library, call, commands)
    commands.check(call, Event.END_SAMPLE)
    if commands.current:
        commands.current.fire(call, Event.END_SAMPLE)
    commands.fire(call, Event.END_SAMPLE)
    commands.close_sample(call)


def _need_command_lists(library: GpaLibrary, call: Call) -> None:
    library.check_initialized(call)
    if not library.has_command_lists:
        raise call.refuse(rules.API_LACKS_CALL, Status.API_NOT_SUPPORTED, "needs Vulkan or DirectX 12")


@api_call("ContinueSampleOnCommandList")
def continue_sample(library: GpaLibrary, call: Call, sample_id: int, handle: int) -> None:
    call.detail = str(sample_id)
    _need_command_lists(library, call)
    commands = library.get(call, handle, CommandList)
    earlier = commands.pass_.samples.get(sample_id)
    if earlier is None:
        message = f"found no sample {sample_id} in pass {commands.pass_.index}"
        raise call.refuse(rules.SAMPLE_UNKNOWN, Status.SAMPLE_NOT_FOUND, message)
    if commands.secondary or sample_id in commands.samples:
        where = "a secondary command list" if commands.secondary else "a command list that already holds it"
        raise call.refuse(rules.CONTINUE_WRONG_LIST, Status.FAILED, f"cannot continue sample {sample_id} on {where}")
    commands.fire(call, Event.CONTINUE_SAMPLE)
    earlier.fire(call, Event.CONTINUE_SAMPLE)
    commands.open_sample(call, Sample(sample_id, call.origin, earlier.secondary, earlier.work))


@api_call("CopySecondarySamples")
def copy_secondary_samples(
    library: GpaLibrary, call: Call, secondary_handle: int, primary_handle: int, count: int, new_ids: int
) -> None:
    _need_command_lists(library, call)
    secondary = library.get(call, secondary_handle, CommandList)
    primary = library.get(call, primary_handle, CommandList)
    pass_ = primary.pass_
    if primary.secondary or not secondary.secondary or secondary.pass_ is not pass_:
        kinds = [
            f"a {'secondary' if commands.secondary else 'primary'} list of pass {commands.pass_.index}"
            for commands in (secondary, primary)
        ]
        raise call.refuse(rules.COPY_WRONG_LISTS, Status.FAILED, f"cannot copy from {kinds[0]} to {kinds[1]}")
    secondary.fire(call, Event.COPY_FROM)
    primary.fire(call, Event.COPY_TO)
    if count != len(secondary.samples):
        message = f"was given {count} new ids for {len(secondary.samples)} samples"
        raise call.refuse(rules.COPY_COUNT, Status.FAILED, message)
    ids = call.memory.read_array(new_ids, "I", count)
    if taken := [id_ for id_ in ids if id_ in pass_.samples]:
        message = f"reused the id of sample {taken[0]} from {pass_.samples[taken[0]].origin}"
        raise call.refuse(rules.SAMPLE_ID_REUSED, Status.FAILED, message)
    if len(set(ids)) < count:
        call.flag(rules.SAMPLE_ID_REUSED, "gave two copies the same id, which the real library does not check")
    if primary.seen and ids:
        primary.seen.hold_samples(call)
    for id_, original in zip(ids, secondary.samples.values(), strict=True):
        pass_.samples[id_] = Sample(id_, call.origin, secondary=False, work=original.work)
        pass_.samples[id_].undergo(Event.COPY)
    pass_.copied_ids += ids
