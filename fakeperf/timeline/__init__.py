"""A timeline of what clients did, as Trace Event JSON. Nothing imports this until one is asked for."""

from fakeperf.timeline.recorder import Recorder, record_into

__all__ = ["Recorder", "record_into"]
