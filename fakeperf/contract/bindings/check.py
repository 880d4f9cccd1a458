"""Checks a binding against every API that it has names of."""

import importlib
import importlib.util
import os
import sys
from collections import Counter
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from fakeperf.contract.bindings.compare import Comparison, Mistake
from fakeperf.contract.bindings.gather import gather
from fakeperf.core.errors import SettingError, quote, unknown
from fakeperf.cupti.tables import CUPTI_TABLE
from fakeperf.gpa.tables import GPA_TABLE, gpa_abi
from fakeperf.machine.options import Options
from fakeperf.nvpm.tables import NVPM_TABLE, nvpm_abi
from fakeperf.nvpw.tables import NVPW_TABLE, nvpw_abi

Module = ModuleType | str | os.PathLike[str]


class Findings(NamedTuple):
    matched: dict[str, int]
    """How many structs, functions and constants were compared."""
    mistakes: list[Mistake]

    def __str__(self) -> str:
        counts = ", ".join(f"{kind}: {count}" for kind, count in self.matched.items())
        return "\n".join([*map(str, self.mistakes), f"mistakes: {len(self.mistakes)} (compared {counts})"])


def check_binding(module: Module, *, nvpw: str | None = None, gpa: str | None = None, nvpm: str | None = None) -> None:
    """Assert that a ctypes or cffi binding, given as a module, its name or its file, declares what the ABI has."""
    __tracebackhide__ = True
    findings = examine(module, nvpw=nvpw, gpa=gpa, nvpm=nvpm)
    if findings.mistakes:
        raise AssertionError(str(findings))


def examine(module: Module, *, nvpw: str | None = None, gpa: str | None = None, nvpm: str | None = None) -> Findings:
    settings = Options.of(nvpw=nvpw, gpa=gpa).settings
    if nvpm not in (None, *NVPM_TABLE.versions):
        raise unknown("NVPM generation", str(nvpm), NVPM_TABLE.versions)
    loaded = module if isinstance(module, ModuleType) else _import(os.fspath(module))
    declared = gather(loaded)
    generations = [
        Comparison(declared, NVPM_TABLE, nvpm_abi(name)) for name in NVPM_TABLE.versions if nvpm in (None, name)
    ]
    comparisons = [
        Comparison(declared, NVPW_TABLE, nvpw_abi(settings.nvpw)),
        Comparison(declared, CUPTI_TABLE, CUPTI_TABLE.merged),
        Comparison(declared, GPA_TABLE, gpa_abi(settings.gpa)),
        min(generations, key=lambda comparison: len(comparison.mistakes)),
    ]
    matched = Counter[str]()
    for comparison in comparisons:
        matched.update({kind: len(names) for kind, names in comparison.matched.items()})
    if not matched.total():
        raise SettingError(
            f"nothing in {quote(loaded.__name__)} has the C name of a struct, function or constant of NVPW, CUPTI, "
            "GPA or NVPM. Declarations must exist once the module is imported"
        )
    return Findings(dict(matched), [mistake for comparison in comparisons for mistake in comparison.mistakes])


def _import(name: str) -> ModuleType:
    path = Path(name).absolute()
    is_path = name.endswith(".py") or os.sep in name
    folder = str(path.parent if is_path else Path.cwd())
    sys.path.insert(0, folder)
    try:
        if not is_path or path.is_dir():
            return importlib.import_module(path.name if is_path else name)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        if spec is None or spec.loader is None:
            raise ImportError("it is no Python file")
        module = importlib.util.module_from_spec(spec)
        # Listed while it runs, since dataclasses look their module up; but not after, since its name may be taken.
        taken = sys.modules.setdefault(path.stem, module) is not module
        try:
            spec.loader.exec_module(module)
        finally:
            if not taken:
                del sys.modules[path.stem]
        return module
    except Exception as error:
        raise SettingError(f"cannot import {quote(name)}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
