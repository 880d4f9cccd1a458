"""Polling for results and reading them. Nothing waits, but for a submission that another thread may yet make."""

from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.core.registry import PLAIN
from fakeperf.gpa import rules
from fakeperf.gpa.arguments import require
from fakeperf.gpa.library import GpaLibrary
from fakeperf.gpa.objects import Pass, Sample, Session
from fakeperf.gpa.registry import EARLY_OUTPUT, EARLY_POINTER, SESSION, api_call
from fakeperf.gpa.states import Event, PassState
from fakeperf.gpa.status import Status
from fakeperf.gpa.submissions import PATIENCE_SECONDS, SeenList
from fakeperf.gpa.values.results import RESULT_BYTES, Results


def _recording_status(call: Call, pass_: Pass) -> Status:
    """A pass that was once seen complete stays so."""
    if pass_.state is not PassState.COMPLETE:
        if pass_.open_list():
            return Status.COMMAND_LIST_NOT_ENDED
        if pass_.unfinished_sample():
            return Status.SAMPLE_NOT_ENDED
        pass_.fire(call, Event.POLL_PASS)
    return Status.OK


def _unsubmitted(passes: list[Pass]) -> SeenList | None:
    return next(filter(None, map(Pass.unsubmitted_list, passes)), None)


def _give_up(call: Call, session: Session, awaited: SeenList) -> None:
    fate = "was reset" if awaited.commands.discarded else "has not been submitted"
    call.flag(rules.RESULTS_AWAITED, f"waited for the command list from {awaited.origin}, whose buffer {fate}")
    session.vigil.given_up = True


def _await_submission(call: Call, session: Session) -> None:
    if (awaited := _unsubmitted(session.passes)) and not (session.vigil.given_up or awaited.commands.discarded):
        call.wait(lambda: not _unsubmitted(session.passes), PATIENCE_SECONDS)
        if not session.passes:
            raise call.refuse(rules.SESSION_ORDER, Status.SESSION_NOT_FOUND, "lost its session while it waited")
    if awaited := _unsubmitted(session.passes):
        _give_up(call, session, awaited)
        raise Answer(Status.TIMEOUT)


def _poll(call: Call, session: Session, passes: list[Pass]) -> Status:
    """Whether the GPU has delivered these fully recorded passes."""
    session.context.need_gpu(call, Status.FAILED)
    if awaited := _unsubmitted(passes):
        if not session.vigil.is_in_vain(call, awaited):
            return Status.RESULT_NOT_READY
        # The real library would keep the client in its loop for ever. Only OK ends every such loop.
        _give_up(call, session, awaited)
    if session.polls_left is None:
        late = call.preset(Preset.RESULTS_LATE, session.context.gpu.index)
        session.polls_left = [late.options["polls"] if late else 0] * len(session.passes)
    waiting = [pass_.index for pass_ in passes if session.polls_left[pass_.index]]
    for index in waiting:
        session.polls_left[index] -= 1
    return Status.RESULT_NOT_READY if waiting else Status.OK


@api_call("IsPassComplete", takes=[SESSION])
def is_pass_complete(library: GpaLibrary, call: Call, session: Session, index: int) -> Status:
    session.fire(call, Event.POLL_PASS)
    if index >= len(session.passes):
        call.flag(rules.PASS_INDEX, f"was given pass {index}, and the session has {len(session.passes)}")
    if index > session.last_pass_begun:
        return Status.INDEX_OUT_OF_RANGE
    pass_ = session.passes[index]
    return _recording_status(call, pass_) or _poll(call, session, [pass_])


@api_call("IsSessionComplete", takes=[SESSION])
def is_session_complete(library: GpaLibrary, call: Call, session: Session) -> Status:
    session.fire(call, Event.POLL_SESSION)
    if not session.context.lost and any(_recording_status(call, pass_) for pass_ in session.passes):
        return Status.RESULT_NOT_READY
    return _poll(call, session, session.passes)


def _first_pass(call: Call, session: Session, output: int) -> Pass:
    session.fire(call, Event.COUNT_SAMPLES)
    require(call, output=output)
    return session.passes[0] if session.passes else Pass(0)


@api_call("GetSampleCount", takes=[SESSION, EARLY_OUTPUT])
def get_sample_count(library: GpaLibrary, call: Call, session: Session, output: int) -> None:
    call.memory.write_value(output, "I", len(_first_pass(call, session, output).samples))


@api_call(
    "GetSampleId",
    takes=[SESSION, PLAIN, EARLY_OUTPUT],
    note="like the real one, finds only the samples that CopySecondarySamples made",
)
def get_sample_id(library: GpaLibrary, call: Call, session: Session, index: int, output: int) -> Status:
    ids = _first_pass(call, session, output).copied_ids
    if index >= len(ids):
        return Status.SAMPLE_NOT_FOUND
    call.memory.write_value(output, "I", ids[index])
    return Status.OK


def _sample(library: GpaLibrary, call: Call, session: Session, sample_id: int) -> Sample:
    call.detail = str(sample_id)
    sample = session.passes[0].samples.get(sample_id) if session.passes else None
    if sample is None:
        raise call.refuse(rules.SAMPLE_UNKNOWN, Status.SAMPLE_NOT_FOUND, f"found no sample {sample_id} in pass 0")
    session.fire(call, Event.READ)
    library.counters(call, session.context)
    return sample


@api_call("GetSampleResultSize", takes=[SESSION, PLAIN, EARLY_POINTER])
def get_sample_result_size(library: GpaLibrary, call: Call, session: Session, sample_id: int, output: int) -> None:
    _sample(library, call, session, sample_id)
    call.memory.write_value(output, "P", RESULT_BYTES * len(session.enabled))


@api_call("GetSampleResult", takes=[SESSION, PLAIN, PLAIN, EARLY_POINTER])
def get_sample_result(
    library: GpaLibrary, call: Call, session: Session, sample_id: int, size: int, output: int
) -> None:
    sample = _sample(library, call, session, sample_id)
    if size < (needed := RESULT_BYTES * len(session.enabled)):
        raise call.refuse(rules.RESULT_BUFFER, Status.READING_SAMPLE_RESULT, f"was given {size} bytes of {needed}")
    if sample.secondary:
        message = f"was asked for sample {sample_id}, which is on a secondary command list"
        raise call.refuse(rules.RESULT_OF_SECONDARY, Status.SAMPLE_IN_SECONDARY_COMMAND_LIST, message)
    session.context.need_gpu(call, Status.TIMEOUT)
    _check_collected(call, session, sample_id)
    if session.results is None:
        _await_submission(call, session)
    # The real call blocks until late results arrive.
    session.polls_left = [0] * len(session.passes)
    if session.results is None:
        assert session.moment, "only a session that has ended has collected its counters"
        counters = tuple(session.enabled.values())
        session.results = Results(session.moment, session.context.catalog, counters, session.tallies)
    call.memory.write(output, session.results.read(sample_id, session.passes[0].samples))


def _check_collected(call: Call, session: Session, sample_id: int) -> None:
    for pass_ in session.passes:
        if _recording_status(call, pass_):
            message = f"would wait in vain, since pass {pass_.index} has a command list or sample that never ended"
            raise call.refuse(rules.RESULT_NOT_COLLECTED, Status.TIMEOUT, message)
    if not session.collected.issuperset(session.enabled.values()):
        missing = next(counter for counter in session.enabled.values() if counter not in session.collected)
        message = f"needs {missing.name}, which was enabled after the end or lost to another session's plan"
        raise call.refuse(rules.RESULT_NOT_COLLECTED, Status.READING_SAMPLE_RESULT, message)
    for pass_ in session.passes:
        if sample_id not in pass_.samples:
            message = f"found no sample {sample_id} in pass {pass_.index}"
            raise call.refuse(rules.RESULT_NOT_COLLECTED, Status.INVALID_PARAMETER, message)
