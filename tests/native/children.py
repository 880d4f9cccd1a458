"""Small Python clients for child processes. They use plain ctypes, so that they start quickly."""

import subprocess
import sys
import textwrap

from tests.support import NVPW_NAME

PRELUDE = f"""
import ctypes, os, sys, threading
lib = ctypes.CDLL({NVPW_NAME!r}, winmode=0)

def call(name, *fields, size=None, library=lib):
    params = (ctypes.c_size_t * (2 + len(fields)))(size or 8 * (2 + len(fields)), 0, *fields)
    return getattr(library, "NVPW_" + name)(params), list(params)[2:]

CHIP = ctypes.create_string_buffer(b"GA102")
def new_builder(): return call("CounterDataBuilder_Create", 0, ctypes.addressof(CHIP))[1][0]
def destroy(builder): return call("CounterDataBuilder_Destroy", builder)[0]
def start(): call("InitializeTarget"); call("VK_LoadDriver", 1)
def begin(): return call("VK_Profiler_Queue_BeginSession", 1, 2, 1, 65536, 4, 4, 1, 3, 0, 0)[0]
def end(): return call("VK_Profiler_Queue_EndSession", 2, 0, size=29)[0]
def serve(): return call("VK_Queue_ServicePendingGpuOperations", 2, 0xFFFFFFFF << 32, 0, size=33)[0]
def say(*words): os.write(1, (" ".join(map(str, words)) + "\\n").encode())
"""


def python(script):
    return [sys.executable, "-S", "-c", PRELUDE + textwrap.dedent(script)]


def output(machine, script):
    return machine.run(python(script), text=True, stdout=subprocess.PIPE, check=True, timeout=60).stdout.split()


def spawn(machine, script):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(python(script), env=machine.env(), text=True, **pipes)
