"""A report, trace or timeline on its way to a file, a pipe or one of this process's own streams."""

import os
import re
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from fakeperf.core.errors import SettingError

_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")


class OutputFile:
    """Opened before the command starts, so that a bad path loses no run. A later failure is kept in `error`.

    A regular file is replaced only by `finish`, and only whole. With `live`, a new one is written in place.
    """

    def __init__(self, path: Path, *, live: bool) -> None:
        self.path = path
        self.error = ""
        self._target = Path(os.path.realpath(path))
        self._draft: Path | None = None
        self._is_new = False
        try:
            self._file = os.fdopen(self._open(live), "w", encoding="utf-8")
        except OSError as error:
            raise SettingError(self._cause(error)) from None

    @property
    def replaces(self) -> Path | None:
        return self._target if self._draft or self._is_new else None

    def _open(self, live: bool) -> int:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            descriptor, self._is_new = os.open(self._target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666), True
            if live:
                return descriptor
            os.close(descriptor)
        else:
            named = _DESCRIPTOR.fullmatch(str(self.path))
            for stream in [int(named[1])] if named else [1, 2]:
                # Its own descriptor, so that it goes after what the command printed there.
                with suppress(OSError):
                    if os.path.samestat(status, os.fstat(stream)):
                        return os.dup(stream)
            descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND)
            if not stat.S_ISREG(status.st_mode):
                return descriptor
            os.close(descriptor)
        descriptor, draft = tempfile.mkstemp(dir=self._target.parent, prefix=".fakeperf-")
        self._draft = Path(draft)
        shutil.copymode(self._target, draft)
        if self._is_new:
            self._target.unlink()
        return descriptor

    def write_line(self, text: str) -> None:
        if not self.error:
            try:
                print(text, file=self._file, flush=True)
            except OSError as error:
                self.error = self._cause(error)

    def finish(self) -> None:
        try:
            self._file.close()
            if self._draft and not self.error:
                self._draft.replace(self._target)
        except OSError as error:
            self.error = self.error or self._cause(error)
        self._is_new = False

    def discard(self) -> None:
        """Leave nothing of what `finish` has not put in place."""
        with suppress(OSError):
            self._file.close()
        if leftover := self._draft or (self._target if self._is_new else None):
            leftover.unlink(missing_ok=True)

    def _cause(self, error: OSError) -> str:
        return f"cannot write {self.path}: {error.strerror}"
