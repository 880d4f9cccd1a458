"""The other processes that one machine serves, from their first call to their end."""

from fakeperf.abi.layout import LLP64
from fakeperf.core.dispatch import Dispatcher
from fakeperf.core.process import Process
from fakeperf.native.answers import Answers
from fakeperf.native.connection import Connection
from fakeperf.native.protocol import OWN_LINEAGE
from fakeperf.native.transport import Identity, Listener

_MOST_UNCLAIMED = 1024


class Child:
    def __init__(self, pid: int, process: Process, listener: Listener) -> None:
        self.process = process
        self.connections: set[Connection] = set()
        self.ended = False
        self._pid = pid
        self._listener = listener
        try:
            self._image = listener.image_of(pid)
        except OSError:
            self._image = None

    def await_hang_up(self) -> None:
        """Only where it matters, since one that still runs makes us wait for the whole time."""
        for connection in list(self.connections) if self.process.sessions else ():
            if not connection.hangs_up_within(self._listener.lag_milliseconds):
                return

    @property
    def gone(self) -> bool:
        """Hanging up is not enough, since a client may close its descriptors and carry on."""
        try:
            hung_up = all(connection.hung_up for connection in self.connections)
            return hung_up and (self._image is None or self._listener.image_of(self._pid) != self._image)
        except OSError:
            return False


def _was_replaced(earlier: Identity, later: Identity) -> bool:
    """By an exec. Windows has none, and its processes in two Wine prefixes can have one pid."""
    return earlier.pid == later.pid != 0 and LLP64 not in (earlier.model, later.model)


class Children:
    """The caller holds the dispatcher's lock."""

    def __init__(self, dispatcher: Dispatcher, own_process: Process, answers: Answers) -> None:
        self._dispatcher = dispatcher
        self._answers = answers
        self._own_process = own_process
        self._living: dict[Identity, Child] = {}
        self._unclaimed: dict[int, Process] = {}

    @property
    def processes(self) -> list[Process]:
        return [child.process for child in self._living.values()]

    def bequeath(self, parent: Process, lineage: int) -> None:
        """Keep what a fork that is about to be made will start with."""
        if parent.states:
            self._unclaimed[lineage] = parent.fork()
        if len(self._unclaimed) > _MOST_UNCLAIMED:
            del self._unclaimed[next(iter(self._unclaimed))]

    def join(self, identity: Identity, connection: Connection, listener: Listener) -> Child:
        if identity.is_own:
            return Child(identity.pid, self._own_process, listener)
        if identity not in self._living:
            for earlier in [earlier for earlier in self._living if _was_replaced(earlier, identity)]:
                self._end(earlier)
            process = self._own_process.fork() if identity.lineage == OWN_LINEAGE else None
            process = process or self._unclaimed.pop(identity.lineage, None)
            process = process or Process(self._own_process.computer, 0, identity.model)
            self._living[identity] = Child(identity.pid, process, listener)
        self._living[identity].connections.add(connection)
        return self._living[identity]

    def leave(self, identity: Identity, connection: Connection) -> None:
        if child := self._living.get(identity):
            child.connections.discard(connection)
            if not child.connections and child.gone:
                self._end(identity)

    def await_hang_ups(self) -> None:
        """This one needs no lock."""
        for child in list(self._living.values()):
            child.await_hang_up()

    def end_dead(self, *, holding_sessions: bool = False) -> None:
        for identity, child in list(self._living.items()):
            if (child.process.sessions or not holding_sessions) and child.gone:
                self._end(identity)

    def end_all(self) -> None:
        for identity in list(self._living):
            self._end(identity)
        self._unclaimed.clear()

    def forget(self) -> None:
        """In a fork, whose children these are not."""
        self._living, self._unclaimed = {}, {}

    def _end(self, identity: Identity) -> None:
        child = self._living.pop(identity)
        child.ended = True
        self._answers.end(child.process)
        self._dispatcher.end_process(child.process)
