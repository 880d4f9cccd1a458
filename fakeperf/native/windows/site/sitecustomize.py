"""Lets a child Python find fakeperf's DLLs by name, since ctypes does not search PATH."""

import importlib
import os
import sys
from contextlib import suppress

if sys.platform == "win32":
    with suppress(KeyError, OSError):
        os.add_dll_directory(os.environ["FAKEPERF_DLLS"])

# Make way for the sitecustomize that this one hides.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]  # noqa: PTH120 (pathlib is slow)
_this = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError as error:
    sys.modules[__name__] = _this
    if error.name != __name__:
        raise
