from hypothesis import given, settings
from hypothesis import strategies as st

from fakeperf.core.records import Origin
from fakeperf.driver.recording import Recording

ORIGIN = Origin(1, "Push", None)
COMMANDS = st.lists(st.sampled_from(["a", "b", None]), max_size=8)


def recorded(commands):
    recording = Recording()
    for name in commands:
        if name:
            recording.push(name, ORIGIN)
        else:
            recording.pop(ORIGIN)
    return recording


@settings(derandomize=True, deadline=None)
@given(st.lists(COMMANDS, max_size=4))
def test_joining_buffers_equals_recording_them_as_one(buffers):
    joined = Recording()
    for commands in buffers:
        joined.extend(recorded(commands))
    whole = recorded([name for commands in buffers for name in commands])
    assert list(joined.pushes().items()) == list(whole.pushes().items())
    assert (joined.open, joined.stray_pops) == (whole.open, whole.stray_pops)


def test_repeats_are_counted_by_path():
    assert recorded(["a", "b", None, "b", None, None, "b", None]).pushes() == {("a",): 1, ("a", "b"): 2, ("b",): 1}
