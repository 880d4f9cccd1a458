"""Captures one frame of a program with RenderDoc.

/usr/bin/python3 capture.py FILE.rdc PROGRAM [ARGUMENT...]
"""

import os
import shlex
import shutil
import signal
import sys
import tempfile

import renderdoc as rd


def capture(output, program, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        path, options = shutil.which(program) or program, rd.GetDefaultCaptureOptions()
        started = rd.ExecuteAndInject(path, "", shlex.join(arguments), [], f"{folder}/frame", options, False)
        target = started.ident and rd.CreateTargetControl("", started.ident, "capture.py", True)
        if not target:
            sys.exit(f"cannot start {program}: {started.result.Message()}")
        target.TriggerCapture(1)
        while (message := target.ReceiveMessage(None)).type != rd.TargetControlMessageType.NewCapture:
            if message.type == rd.TargetControlMessageType.Disconnected:
                sys.exit(f"{program} ended before it showed a frame")
        shutil.copy(message.newCapture.path, output)
        os.kill(target.GetPID(), signal.SIGTERM)
        target.Shutdown()


if __name__ == "__main__":
    capture(*sys.argv[1:])
