"""The Machine as Python programs get it, with the handlers imported. Only the command line puts that off.

A test may restore `sys.modules`, as pytester does, which would split what was imported in it from what was not.
"""

from fakeperf.machine.apis import surfaces
from fakeperf.machine.machine import Machine
from fakeperf.model.settings import Settings

__all__ = ["Machine"]

for surface in surfaces(Settings()):
    surface.load()
