"""Creating, beginning, ending and deleting sessions."""

from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.gpa import cards, rules
from fakeperf.gpa.arguments import Unlogged, give_handle, invalid, require
from fakeperf.gpa.library import Library
from fakeperf.gpa.objects import Context, Pass, Session, SessionType
from fakeperf.gpa.registry import api_call
from fakeperf.gpa.states import CONTEXT, SESSION, Event, SessionState, tolerate
from fakeperf.gpa.status import Status

_NEEDED_TYPES = {
    SessionType.DISCRETE: cards.DISCRETE,
    SessionType.STREAMING: cards.STREAMING,
    SessionType.SQTT: cards.SQTT,
    SessionType.STREAMING_AND_SQTT: cards.STREAMING | cards.SQTT,
}


@api_call("CreateSession")
def create_session(library: Library, call: Call, handle: int, type_: int, output: int) -> None:
    library.require_early(call, output=output)
    context = library.get(call, handle, Context)
    if type_ not in _NEEDED_TYPES:
        raise invalid(call, f"the sample type {type_}")
    require(call, output=output)
    session = Session(context, SessionType(type_))
    modern = library.dialect.major >= 4
    supported = cards.sample_types(library.api, context.gpu.device.device_id) if modern else cards.DISCRETE
    if _NEEDED_TYPES[session.type] & ~supported:
        raise Answer(Status.INCOMPATIBLE_SAMPLE_TYPES)
    context.sessions[give_handle(call, session, output)] = session
    if modern:
        library.show_counters(call, context)


@api_call("DeleteSession")
def delete_session(library: Library, call: Call, handle: int) -> None:
    session = library.get(call, handle, Session)
    tolerate(call, SESSION, session.state, Event.DELETE_SESSION, rules.SESSION_DROPPED_RUNNING)
    discard_session(call, handle, session)


@api_call("ResetSession")
def reset_session(library: Library, call: Call, handle: int) -> None:
    session = library.get(call, handle, Session)
    tolerate(call, SESSION, session.state, Event.RESET_SESSION, rules.SESSION_DROPPED_RUNNING)
    _clear(call, session)


def discard_session(call: Call, handle: int, session: Session) -> None:
    _clear(call, session)
    session.state = SessionState.DELETED
    call.destroy_handle(handle)
    del session.context.sessions[handle]


def _clear(call: Call, session: Session) -> None:
    _stop(call, session)
    for pass_ in session.passes:
        for handle in pass_.lists:
            call.destroy_handle(handle)
    session.reset()


def _stop(call: Call, session: Session) -> None:
    call.end_session(session)
    session.context.gpu.release(session)


@api_call("BeginSession")
def begin_session(library: Library, call: Call, handle: int) -> None:
    session = library.get(call, handle, Session)
    context, gpu = session.context, session.context.gpu
    if context.active:
        again = context.active is session
        tolerate(
            call,
            CONTEXT,
            context.state,
            Event.BEGIN_SESSION,
            rules.SESSION_ORDER if again else rules.OTHER_SESSION_ACTIVE,
        )
        raise Unlogged(Status.SESSION_ALREADY_STARTED if again else Status.OTHER_SESSION_ACTIVE)
    running = call.step(
        SESSION, session.state, Event.BEGIN_SESSION, rules.SESSION_ORDER, Status.SESSION_ALREADY_STARTED
    )
    if not session.enabled and session.type is not SessionType.SQTT:
        raise call.refuse(rules.NO_COUNTERS_ENABLED, Status.NO_COUNTERS_ENABLED, "found no counter enabled")
    library.counters(call, context)
    if context.lost or call.preset(Preset.NO_PERMISSION, gpu.index) or call.preset(Preset.COUNTERS_BUSY, gpu.index):
        raise Answer(Status.FAILED)
    passes = library.plan(call, session)
    if passes > 1 and session.type is SessionType.STREAMING_AND_SQTT:
        raise call.refuse(rules.SESSION_TYPE, Status.FAILED, f"cannot trace threads over {passes} passes")

    session.passes = [Pass(index) for index in range(max(passes, 1))]
    session.state = running
    context.active = session
    call.begin_session(session, rules.SESSION_LEFT_OPEN, "a session")
    if gpu.owner is None:
        gpu.owner = session
    elif isinstance(gpu.owner, Session) and gpu.owner.library is not library:
        call.flag(rules.SESSIONS_OVERLAP, f"began a session on the {gpu.device.name} while another runs there")


@api_call("EndSession")
def end_session(library: Library, call: Call, handle: int) -> None:
    session = library.get(call, handle, Session)
    context = session.context
    if context.active and context.active is not session:
        call.flag(rules.OTHER_SESSION_ACTIVE, "was given a session other than the one that holds the context")
        raise Unlogged(Status.OTHER_SESSION_ACTIVE)
    ended = call.step(SESSION, session.state, Event.END_SESSION, rules.SESSION_ORDER, Status.SESSION_NOT_STARTED)
    if not context.lost:
        _flag_incomplete(call, session)
        if status := _ending_status(session):
            raise Answer(status)
    session.state = ended
    _stop(call, session)
    _locate_results(library, call, session)
    context.active = None


@api_call("AbortSession")
def abort_session(library: Library, call: Call, handle: int) -> None:
    """Frees the context, whichever session held it, and then answers as EndSession would."""
    session = library.get(call, handle, Session)
    session.context.active = None
    aborted = call.step(SESSION, session.state, Event.ABORT_SESSION, rules.SESSION_ORDER, Status.SESSION_NOT_STARTED)
    _stop(call, session)
    if status := _ending_status(session):
        session.state = aborted
        raise Answer(status)
    session.state = SessionState.ENDED
    _locate_results(library, call, session)


def _ending_status(session: Session) -> Status:
    """What the real library notices, which with one pass is nothing."""
    passes = session.passes
    if session.last_pass_begun < len(passes) - 1:
        return Status.NOT_ENOUGH_PASSES
    if len(passes) > 1 and any(
        len(pass_.samples) != len(passes[0].samples) or pass_.open_list() or pass_.unfinished_sample()
        for pass_ in passes
    ):
        return Status.VARIABLE_NUMBER_OF_SAMPLES_IN_PASSES
    return Status.OK


def _flag_incomplete(call: Call, session: Session) -> None:
    passes = session.passes
    if len(passes) > 1 and (empty := [pass_.index for pass_ in passes if not pass_.lists]):
        message = f"found no command list in {len(empty)} of the {len(passes)} passes, starting with pass {empty[0]}"
        call.flag(rules.PASSES_MISSING, message)
        return
    for pass_ in passes:
        if sample := pass_.unfinished_sample():
            call.flag(
                rules.SAMPLE_NOT_ENDED, f"found sample {sample.id} from {sample.origin} open in pass {pass_.index}"
            )
        if commands := pass_.open_list():
            call.flag(rules.LIST_NOT_ENDED, f"found the command list from {commands.origin} open in pass {pass_.index}")
        if odd := pass_.samples.keys() ^ passes[0].samples.keys():
            call.flag(rules.SAMPLES_DIFFER, f"found sample {min(odd)} in only one of the passes 0 and {pass_.index}")


def _locate_results(library: Library, call: Call, session: Session) -> None:
    """The real library looks the results up in its one scheduler, which may hold another session's plan by now."""
    enabled = frozenset(session.enabled.values())
    session.collected = enabled.intersection(library.planned)
    if session.collected != enabled:
        call.flag(rules.SCHEDULE_REPLACED, f"found the session's passes replaced by those of {library.planned_by}")
        if library.dialect.reports_lost_schedule:
            raise Answer(Status.FAILED)
