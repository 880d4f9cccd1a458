"""Creating, beginning, ending and deleting sessions."""

from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.core.registry import PLAIN
from fakeperf.driver.tallies import compare_passes
from fakeperf.gpa import cards, rules
from fakeperf.gpa.arguments import give_handle, invalid, require
from fakeperf.gpa.library import GpaLibrary
from fakeperf.gpa.objects import Context, Pass, Session, SessionType
from fakeperf.gpa.registry import CONTEXT, EARLY_OUTPUT, SESSION, api_call
from fakeperf.gpa.states import Event
from fakeperf.gpa.status import Status
from fakeperf.gpa.values.results import path_of
from fakeperf.values.tallied import warn_of_made_up_work

_NEEDED_TYPES = {
    SessionType.DISCRETE: cards.DISCRETE,
    SessionType.STREAMING: cards.STREAMING,
    SessionType.SQTT: cards.SQTT,
    SessionType.STREAMING_AND_SQTT: cards.STREAMING | cards.SQTT,
}


@api_call("CreateSession", takes=[CONTEXT, PLAIN, EARLY_OUTPUT])
def create_session(library: GpaLibrary, call: Call, context: Context, type_: int, output: int) -> None:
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
def delete_session(library: GpaLibrary, call: Call, handle: int) -> None:
    session = library.get(call, handle, Session)
    session.fire(call, Event.DELETE_SESSION)
    discard_session(call, handle, session)


@api_call("ResetSession", takes=[SESSION])
def reset_session(library: GpaLibrary, call: Call, session: Session) -> None:
    session.fire(call, Event.RESET_SESSION)
    _clear(call, session)


def discard_session(call: Call, handle: int, session: Session) -> None:
    _clear(call, session)
    call.destroy_handle(handle)
    del session.context.sessions[handle]


def _clear(call: Call, session: Session) -> None:
    _stop(call, session)
    if session.context.active is session:
        session.context.undergo(Event.STRAND)
    for seen in session.seen_lists:
        if session.context.lost:
            seen.excuse(call)
        seen.lose_session(call)
    for pass_ in session.passes:
        for handle in pass_.lists:
            call.destroy_handle(handle)
    session.clear()


def _stop(call: Call, session: Session) -> None:
    call.end_session(session)
    session.context.gpu.lease.release(session)


def _finish(library: GpaLibrary, call: Call, session: Session) -> None:
    _stop(call, session)
    workload, gpu = library.computer.workload, session.context.gpu
    session.moment = workload.now(gpu)
    first, *later = (pass_.tallies() for pass_ in session.passes)
    session.tallies = first
    if first is not None:
        library.computer.script.note_pass(gpu, dict.fromkeys(first, 1), tallies=first)
        warn_of_made_up_work(call, session.moment, first)
        if odd := next((other for other in later if other and other.keys() == first.keys() and other != first), None):
            compare_passes(call, first, odd)
    workload.end_round(gpu, map(path_of, session.passes[0].samples))


@api_call("BeginSession", takes=[SESSION])
def begin_session(library: GpaLibrary, call: Call, session: Session) -> None:
    context, gpu = session.context, session.context.gpu
    context.check(call, Event.BEGIN_AGAIN if context.active is session else Event.BEGIN_SESSION)
    session.check(call, Event.BEGIN_SESSION)
    if not session.enabled and session.type is not SessionType.SQTT:
        raise call.refuse(rules.NO_COUNTERS_ENABLED, Status.NO_COUNTERS_ENABLED, "found no counter enabled")
    library.counters(call, context)
    if context.lost or call.preset(Preset.NO_PERMISSION, gpu.index) or call.preset(Preset.COUNTERS_BUSY, gpu.index):
        raise Answer(Status.FAILED)
    passes = library.plan(call, session)
    if passes > 1 and session.type is SessionType.STREAMING_AND_SQTT:
        raise call.refuse(rules.SESSION_TYPE, Status.FAILED, f"cannot trace threads over {passes} passes")

    session.passes = [Pass(index) for index in range(max(passes, 1))]
    session.fire(call, Event.BEGIN_SESSION)
    context.fire(call, Event.BEGIN_SESSION)
    context.active = session
    call.begin_session(session, rules.SESSION_LEFT_OPEN, "a session")
    if gpu.lease.is_free(library):
        gpu.lease.take(session, library)
    elif isinstance(gpu.lease.holder, Session):
        call.flag(rules.SESSIONS_OVERLAP, f"began a session on the {gpu.device.name} while another runs there")


@api_call("EndSession", takes=[SESSION])
def end_session(library: GpaLibrary, call: Call, session: Session) -> None:
    context = session.context
    if context.active and context.active is not session:
        context.fire(call, Event.END_OTHER, "was given a session other than the one that holds the context")
    session.check(call, Event.END_SESSION)
    if not context.lost:
        _flag_incomplete(call, session)
        if status := _ending_status(session):
            raise Answer(status)
    session.fire(call, Event.END_SESSION)
    _finish(library, call, session)
    if status := _locate_results(library, call, session):
        context.undergo(Event.STRAND)
        raise Answer(status)
    _free(call, context, Event.END_SESSION)


def _free(call: Call, context: Context, event: Event) -> None:
    if context.active:
        context.fire(call, event)
        context.active = None


@api_call("AbortSession", takes=[SESSION])
def abort_session(library: GpaLibrary, call: Call, session: Session) -> None:
    """Frees the context, whichever session held it, and then answers as EndSession would."""
    _free(call, session.context, Event.ABORT_SESSION)
    session.check(call, Event.ABORT_SESSION)
    incomplete = _ending_status(session)
    session.fire(call, Event.ABORT_INCOMPLETE if incomplete else Event.ABORT_SESSION)
    for seen in session.seen_lists:
        seen.excuse(call)
    _finish(library, call, session)
    if status := incomplete or _locate_results(library, call, session):
        raise Answer(status)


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


def _locate_results(library: GpaLibrary, call: Call, session: Session) -> Status:
    """The real library looks the results up in its one scheduler, which may hold another session's plan by now."""
    enabled = frozenset(session.enabled.values())
    session.collected = enabled.intersection(library.planned)
    if session.collected != enabled:
        call.flag(rules.SCHEDULE_REPLACED, f"found the session's passes replaced by those of {library.planned_by}")
        if library.dialect.reports_lost_schedule:
            return Status.FAILED
    return Status.OK
