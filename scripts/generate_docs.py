"""Writes docs/reference/ from the live tables. A test fails while those pages are stale."""

import itertools
import textwrap
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from pathlib import Path

from fakeperf.core.presets import PRESETS
from fakeperf.core.states import STATE_TABLES
from fakeperf.core.surface import Surface
from fakeperf.gpa.api import API as GPA
from fakeperf.machine.apis import surfaces
from fakeperf.machine.known_names import every_rule
from fakeperf.model.settings import Settings
from fakeperf.nvpw.tables import NVPW_TABLE

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference"
_NOTICE = "<!-- Made by scripts/generate_docs.py. Do not edit. -->"


def every_surface() -> list[Surface]:
    """Each library at each version that adds functions."""
    versions = GPA.table.versions
    settings = (Settings(gpa=gpa, cuda=True, vulkan=True) for gpa in versions)
    return list(dict.fromkeys(surface for each in settings for surface in surfaces(each)))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for row in (headings, ["---"] * len(headings), *rows):
        yield "| " + " | ".join(cell.replace("|", "\\|").replace("*", "\\*") for cell in row) + " |"
    yield ""


def _coverage() -> Iterator[str]:
    yield "# Functions\n"
    yield "fakeperf emulates every function in these tables, and its own tests call each as a C client would.\n"
    groups: dict[str, list[Surface]] = {}
    for surface in every_surface():
        # GPA's four graphics libraries have the same functions.
        shared = surface.name.startswith("gpa") and "Counters" not in surface.sonames[0]
        groups.setdefault("gpa" if shared else surface.name, []).append(surface)

    core = (ROOT / "fixtures/abi/nvpw-core-functions.txt").read_text().split()
    covered = groups["nvpw"][0].functions.keys() & core
    rows = [("NVPW's core list", "", f"{len(covered)} of {len(core)}")]
    for group in groups.values():
        for surface in {surface.abi.version: surface for surface in reversed(group)}.values():
            declared = _declared(surface)
            count = f"{len(surface.emulated.keys() & declared)} of {len(declared)}"
            rows.append((_title(group), surface.abi.version, count))
    yield from _table(("Library", "Version", "Functions"), rows)
    yield "The names under [Not emulated](#not-emulated) are not counted.\n"

    for name, group in groups.items():
        yield f"## {_title(group)}\n"
        functions = {
            function: entry.behaviour().note for surface in group for function, entry in surface.emulated.items()
        }
        versions = {version: NVPW_TABLE.version(version).functions for version in NVPW_TABLE.versions if name == "nvpw"}
        having: Mapping[str, Container[str]] = versions or {one.abi.version: one.functions for one in group}
        listed = []
        for function, note in sorted(functions.items()):
            found = [version for version, names in having.items() if function in names]
            listed.append(
                (f"`{function}`", "every" if len(found) == len(having) else ", ".join(found) or "default only", note)
            )
        yield from _table(("Function", "Versions", "Note"), listed)

    yield "## Not emulated\n"
    yield "These names resolve, so that a program which links to them starts. Calling one is `LOAD-NOT-EMULATED`."
    yield "NVPW's have no public declaration.\n"
    for group in groups.values():
        if names := sorted(group[0].abi.not_emulated):
            yield f"### {_title(group)}\n"
            yield textwrap.fill(", ".join(f"`{name}`" for name in names), 120) + "\n"


def _title(group: list[Surface]) -> str:
    return ", ".join(dict.fromkeys(soname for surface in group for soname in surface.sonames))


def _declared(surface: Surface) -> set[str]:
    """The functions of the surface's ABI table that no other library of that table serves."""
    others = [other for other in every_surface() if other.abi is surface.abi]
    return (
        surface.abi.functions.keys() - {name for other in others for name in other.functions} | surface.emulated.keys()
    )


def _rules() -> Iterator[str]:
    yield "# Rules\n"
    yield "Each rule is a mistake that fakeperf reports. An error fails the test, and a warning is only shown."
    yield "The word in brackets says how we know what the real library does: it was measured, it is documented in the"
    yield "library's headers or by its users, or it is inferred. [Terms](../terms.md) explains the other words.\n"
    for prefix, rules in itertools.groupby(sorted(every_rule().items()), lambda item: item[0].partition("-")[0]):
        yield f"## {prefix}\n"
        rows = ((f"`{name}`", r.severity, r.mistake, f"{r.real} ({r.evidence})", r.fix) for name, r in rules)
        yield from _table(("Rule", "Severity", "Mistake", "Real library", "Fix"), rows)


def _states() -> Iterator[str]:
    yield "# Call order\n"
    yield "In each diagram, the arrows are the calls that a client may make in each state. Any other call is a mistake."
    yield "The first row that fits in the table below it gives the [rule](rules.md), and what the call then does.\n"
    for name, table in sorted(STATE_TABLES.items()):
        yield f"## {name}\n\n```mermaid\nstateDiagram-v2"
        yield from (f'    state "{state.value}" as {state.name}' for state in table.transitions)
        yield f"    [*] --> {table.initial.name}"
        for state, events in table.transitions.items():
            for target in dict.fromkeys(events.values()):
                labels = ", ".join(table.word(event) for event, following in events.items() if following is target)
                yield f"    {state.name} --> {target.name}: {labels}"
        yield "```\n"
        rows = (
            (
                _words(map(table.word, events)),
                _words(state.value for state in states),
                f"`{rule.id}`",
                _effect(refusal, then),
            )
            for rule, events, states, refusal, then in table.mistakes
        )
        yield from _table(("Call", "State", "Rule", "Effect"), rows)


def _words(words: Iterable[str]) -> str:
    return ", ".join(words) or "any"


def _effect(refusal: object, then: Enum | None) -> str:
    if refusal is not None:
        return "Does nothing"
    return f"Accepted, and leads to '{then.value}'" if then else "Accepted"


def _presets() -> Iterator[str]:
    yield "# Fault presets\n"
    yield "Each is a ready-made failure, for [`fake_gpu.fault(name)`](../scenarios.md#faults) or a scenario file.\n"
    rows = []
    for name, info in PRESETS.items():
        options = ", ".join(
            f"`{option}`" + (f" ({default})" if default != "" else "") for option, default in info.options.items()
        )
        rows.append((f"`{name}`", info.effect, options, f"{info.evidence}: {info.source}"))
    yield from _table(("Preset", "Effect", "Options (default)", "Evidence"), rows)


def pages() -> dict[Path, str]:
    makers = {"coverage": _coverage, "rules": _rules, "states": _states, "presets": _presets}
    return {REFERENCE / f"{name}.md": "\n".join([_NOTICE, *make()]) for name, make in makers.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
