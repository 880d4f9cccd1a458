"""`fakeperf libs`: for loaders that look beside the executable, and for linking."""

import argparse
import shutil
import tempfile
from pathlib import Path

from fakeperf.cli.arguments import add_library_arguments
from fakeperf.core.errors import SettingError
from fakeperf.machine.apis import surfaces
from fakeperf.machine.control import HEADER
from fakeperf.machine.options import Options
from fakeperf.native.linux.loader import NARROW
from fakeperf.native.platforms import HOST, WINDOWS
from fakeperf.native.toolchain import RUNTIME_MARK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--m32", action="store_true", help="for 32-bit Linux clients")
    parser.add_argument("--windows", action="store_true", help="DLLs for 64-bit Windows, which is the default there")
    parser.add_argument("--force", action="store_true", help="replace libraries that are not fakeperf's")
    add_library_arguments(parser)


def run(args: argparse.Namespace) -> int:
    chosen = surfaces(Options.of(nvpw=args.nvpw, gpa=args.gpa, cupti=args.cupti, cuda=args.cuda).settings)
    platform = WINDOWS if args.windows else HOST
    if platform is WINDOWS and (args.m32 or args.cuda or args.cupti):
        raise SettingError("there are no DLLs for 32-bit clients, for CUDA or for CUPTI")
    toolchain = NARROW if args.m32 else platform.loader.toolchain
    built = toolchain.folder(chosen)
    libraries = [built / name for name in (toolchain.runtime, *toolchain.names(chosen))]
    try:
        args.folder.mkdir(parents=True, exist_ok=True)
        # Wine ignores case, so a DLL takes the place of one that is spelled otherwise.
        same = str.lower if platform is WINDOWS else str
        present = {same(path.name): path for path in args.folder.iterdir()}
        targets = {source: present.get(same(source.name), args.folder / source.name) for source in (*libraries, HEADER)}
        for target in map(targets.__getitem__, libraries):
            if target.exists() and not args.force and RUNTIME_MARK not in target.read_bytes():
                raise SettingError(f"{target} is not one of fakeperf's libraries; --force replaces it")
        with tempfile.TemporaryDirectory(dir=args.folder) as drafts:
            for source, target in targets.items():
                # Replaced, not written through: the old file may be a link, or mapped by a running program.
                print(Path(shutil.copy(source, drafts)).replace(target))
    except OSError as error:
        raise SettingError(f"cannot write to {args.folder}: {error.strerror}") from None
    return 0
