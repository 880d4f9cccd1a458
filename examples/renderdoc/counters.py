"""Replays a capture with RenderDoc, and prints every AMD counter of each event.

/usr/bin/python3 counters.py FILE.rdc
"""

import sys

import renderdoc as rd


def check(result):
    if not result.OK():
        sys.exit(result.Message())


def print_counters(replay):
    described = {one: replay.DescribeCounter(one) for one in replay.EnumerateCounters() if rd.IsAMDCounter(one)}
    if not described:
        sys.exit("RenderDoc offers no AMD counter")
    names = {action.eventId: action.GetName(replay.GetStructuredFile()) for action in replay.GetRootActions()}
    for result in replay.FetchCounters(list(described)):
        counter = described[result.counter]
        value = result.value.d if counter.resultType == rd.CompType.Float else result.value.u64
        print(names.get(result.eventId, result.eventId), counter.name, value)


if __name__ == "__main__":
    rd.InitialiseReplay(rd.GlobalEnvironment(), [])
    file = rd.OpenCaptureFile()
    check(file.OpenFile(sys.argv[1], "", None))
    opened, replay = file.OpenCapture(rd.ReplayOptions(), None)
    check(opened)
    print_counters(replay)
    replay.Shutdown()
    file.Shutdown()
    rd.ShutdownReplay()
