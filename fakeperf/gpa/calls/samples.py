"""Command lists, and the samples that are begun, continued and copied on them."""

from fakeperf.core import rules as core_rules
from fakeperf.core.call import Call
from fakeperf.gpa import rules
from fakeperf.gpa.arguments import give_handle, invalid, require
from fakeperf.gpa.library import Library
from fakeperf.gpa.objects import CommandList, Context, Sample, Session
from fakeperf.gpa.registry import api_call
from fakeperf.gpa.states import (
    COMMAND_LIST,
    PASS,
    SAMPLE,
    SESSION,
    Event,
    ListState,
    SampleState,
    SessionState,
    tolerate,
)
from fakeperf.gpa.status import Status

_NO_LIST, _PRIMARY, _SECONDARY = range(3)
_RULE_BY_LIST_STATE = {
    ListState.RECORDING: rules.SAMPLE_NOT_BEGUN,
    ListState.SAMPLING: rules.SAMPLE_NESTED,
    ListState.ENDED: rules.LIST_ENDED,
}


def _after(call: Call, commands: CommandList, event: Event) -> ListState:
    """The real library gives the same status for every mistake of order on a list, but each has its rule here."""
    return call.step(COMMAND_LIST, commands.state, event, _RULE_BY_LIST_STATE[commands.state], Status.FAILED)


@api_call("BeginCommandList")
def begin_command_list(
    library: Library, call: Call, handle: int, pass_index: int, native: int, type_: int, output: int
) -> None:
    session = library.get(call, handle, Session)
    call.detail = f"pass {pass_index}"
    if session.state is SessionState.CREATED:
        call.step(SESSION, session.state, Event.BEGIN_LIST, rules.SESSION_ORDER, Status.SESSION_NOT_STARTED)
    _check_native_list(library, call, native, type_)
    require(call, output=output)
    held = call.process.handles.live.get(call.memory.read_value(output, "P"))
    if held and isinstance(held.target, Context | Session | CommandList) and held.target.library is library:
        message = f"found the {held.kind} from {held.origin} in its output variable"
        raise call.refuse(rules.LIST_HANDLE_REUSED, Status.COMMAND_LIST_ALREADY_STARTED, message)
    if pass_index >= len(session.passes):
        call.memory.write_value(output, "P", 0)
        message = f"was given pass {pass_index}, and the session has {len(session.passes)}"
        raise call.refuse(rules.PASS_INDEX, Status.FAILED, message)
    library.need_gpu(call, session.context, Status.FAILED)

    pass_ = session.passes[pass_index]
    commands = CommandList(session, pass_, call.origin, secondary=type_ == _SECONDARY)
    pass_.lists[give_handle(call, commands, output, must_destroy=False)] = commands
    if tolerate(call, SESSION, session.state, Event.BEGIN_LIST, rules.RECORDING_AFTER_END) is SessionState.RUNNING:
        pass_.state = tolerate(call, PASS, pass_.state, Event.BEGIN_LIST, rules.PASS_ALREADY_COMPLETE)


def _check_native_list(library: Library, call: Call, native: int, type_: int) -> None:
    if type_ not in (_NO_LIST, _PRIMARY, _SECONDARY):
        raise invalid(call, f"the command list type {type_}")
    if not library.has_command_lists:
        if native or type_ != _NO_LIST:
            raise invalid(call, "a command list or a list type, and this graphics API has neither")
    elif not native:
        raise call.refuse(core_rules.NULL_POINTER, Status.NULL_POINTER, "was given a null command list")
    elif type_ == _NO_LIST:
        raise invalid(call, "a command list that is neither primary nor secondary")


@api_call("EndCommandList")
def end_command_list(library: Library, call: Call, handle: int) -> None:
    commands = library.get(call, handle, CommandList)
    commands.state = call.step(
        COMMAND_LIST, commands.state, Event.END_LIST, rules.LIST_ENDED, Status.COMMAND_LIST_ALREADY_ENDED
    )
    if sample := commands.current:
        # No mistake yet: another list may continue it.
        sample.state = SAMPLE.transitions[sample.state][Event.END_LIST]
        commands.current = None


def _sampling_on(library: Library, call: Call, handle: int) -> CommandList:
    commands = library.get(call, handle, CommandList)
    passes = library.pass_count(call, commands.session)
    if commands.pass_.index >= passes:
        message = f"used pass {commands.pass_.index}, and the session's counters now need {passes}"
        raise call.refuse(rules.PASS_INDEX, Status.INDEX_OUT_OF_RANGE, message)
    return commands


@api_call("BeginSample")
def begin_sample(library: Library, call: Call, sample_id: int, handle: int) -> None:
    call.detail = str(sample_id)
    commands = _sampling_on(library, call, handle)
    sampling = _after(call, commands, Event.BEGIN_SAMPLE)
    if earlier := commands.pass_.samples.get(sample_id):
        message = f"reused the id of sample {sample_id} from {earlier.origin}"
        raise call.refuse(rules.SAMPLE_ID_REUSED, Status.FAILED, message)
    if commands.session.state is not SessionState.RUNNING:
        tolerate(call, SESSION, commands.session.state, Event.BEGIN_SAMPLE, rules.RECORDING_AFTER_END)
    commands.state = sampling
    commands.open_sample(Sample(sample_id, call.origin, commands.secondary))


@api_call("EndSample")
def end_sample(library: Library, call: Call, handle: int) -> None:
    commands = _sampling_on(library, call, handle)
    recording = _after(call, commands, Event.END_SAMPLE)
    if sample := commands.current:
        sample.state = call.step(SAMPLE, sample.state, Event.END_SAMPLE, rules.SAMPLE_NOT_BEGUN, Status.FAILED)
    commands.state, commands.current = recording, None


def _need_command_lists(library: Library, call: Call) -> None:
    library.check_initialized(call)
    if not library.has_command_lists:
        raise call.refuse(rules.API_LACKS_CALL, Status.API_NOT_SUPPORTED, "needs Vulkan or DirectX 12")


@api_call("ContinueSampleOnCommandList")
def continue_sample(library: Library, call: Call, sample_id: int, handle: int) -> None:
    call.detail = str(sample_id)
    _need_command_lists(library, call)
    commands = library.get(call, handle, CommandList)
    earlier = commands.pass_.samples.get(sample_id)
    if earlier is None:
        message = f"found no sample {sample_id} in pass {commands.pass_.index}"
        raise call.refuse(rules.SAMPLE_UNKNOWN, Status.SAMPLE_NOT_FOUND, message)
    if commands.secondary or sample_id in commands.sample_ids:
        where = "a secondary command list" if commands.secondary else "a command list that already holds it"
        raise call.refuse(rules.CONTINUE_WRONG_LIST, Status.FAILED, f"cannot continue sample {sample_id} on {where}")
    commands.state = _after(call, commands, Event.CONTINUE_SAMPLE)
    earlier.state = tolerate(call, SAMPLE, earlier.state, Event.CONTINUE_SAMPLE, rules.CONTINUE_ENDED_SAMPLE)
    commands.open_sample(Sample(sample_id, call.origin, earlier.secondary))


@api_call("CopySecondarySamples")
def copy_secondary_samples(
    library: Library, call: Call, secondary_handle: int, primary_handle: int, count: int, new_ids: int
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
    call.step(COMMAND_LIST, secondary.state, Event.COPY_FROM, rules.COPY_FROM_OPEN_LIST, Status.FAILED)
    _after(call, primary, Event.COPY_TO)
    if count != len(secondary.sample_ids):
        message = f"was given {count} new ids for {len(secondary.sample_ids)} samples"
        raise call.refuse(rules.COPY_COUNT, Status.FAILED, message)
    ids = call.memory.read_array(new_ids, "I", count)
    if taken := [id_ for id_ in ids if id_ in pass_.samples]:
        message = f"reused the id of sample {taken[0]} from {pass_.samples[taken[0]].origin}"
        raise call.refuse(rules.SAMPLE_ID_REUSED, Status.FAILED, message)
    if len(set(ids)) < count:
        call.flag(rules.SAMPLE_ID_REUSED, "gave two copies the same id, which the real library does not check")
    pass_.samples.update((id_, Sample(id_, call.origin, False, SampleState.ENDED)) for id_ in ids)
    pass_.copied_ids += ids
