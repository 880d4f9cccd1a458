import subprocess
import sys
import tomllib

import pytest

from tests.ncu.samples import TIME, VALUES, launch, long_form, raw_page, written
from tests.support import only_linux

GOOD = written(long_form(launch()))
UNUSABLE = {
    "cannot be read: No such file": None,
    "is empty": "\n",
    "has only log lines": "==PROF== Connected to process 1\n",
    "said: ==ERROR== ERR_NVGPUCTRPERM": "==PROF== Connected\n==ERROR== ERR_NVGPUCTRPERM - no permission\nok\n",
    "said: ==WARNING== No kernels": "==WARNING== No kernels were profiled.\n",
    "is a report": b"NVR\0\x10\0\0\0\xff",
    "is a workbook": b"PK\3\4\0",
    "is binary": b"\x7fELF\2\1\1\0\0\0",
    "is UTF-16": GOOD.encode("utf-16"),
    "run ncu with --csv": "  saxpy (1, 1, 1)x(32, 1, 1)\n    Section: Occupancy\n",
    "without --print-summary": '"Kernel Name","Invocations","Metric Name","Average"\n"k","2","Duration","1"\n',
    "has no launches": long_form(),
    'has no metric of a100, only names such as "launch__grid_size"': long_form(
        launch([("launch__grid_size", "", "1")])
    ),
    f"in line 2, {TIME} is empty": long_form(launch([(TIME, "", "n/a")])),
    "has no row of units": raw_page(launch())[::2],
    "line 4 is a second row of units": [*raw_page(launch()), raw_page(launch([(TIME, "s", "1")]))[1]],
    'lacks the column "Metric Unit"': [[*row[:-2], row[-1]] for row in long_form(launch())],
    "line 5 ends inside quotes": GOOD[:-4],
    "line 2 has more cells than the header": GOOD.replace('"', ""),
    'the grid size "(64" is not like': long_form(launch(Grid_Size="(64")),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_the_cause_is_named(importer, cause):
    message = importer.refusal(UNUSABLE[cause])
    assert cause in message
    assert str(importer.file) in message


def test_only_a_good_run_replaces_the_output(importer):
    importer.output.write_text("seed = 1\n")
    importer.refusal("")
    assert importer.output.read_text() == "seed = 1\n"
    assert "seed" not in importer.scenario(GOOD)


@pytest.mark.parametrize(
    "link", [None, pytest.param("symlink_to", marks=only_linux("links that need no privilege")), "hardlink_to"]
)
def test_the_input_is_never_overwritten(importer, link):
    importer.file.write_text(GOOD)
    if link:
        getattr(importer.output, link)(importer.file)
    else:
        importer.output = importer.file
    assert "is the file to import" in importer.refusal(None)
    assert importer.file.read_text() == GOOD


def test_an_output_that_cannot_be_written(importer):
    importer.output = importer.output / "missing" / "scenario.toml"
    assert "cannot write" in importer.refusal(GOOD)


@only_linux("/dev/stdin")
def test_in_a_pipe_the_summary_stays_out_of_the_scenario():
    command = [sys.executable, "-m", "fakeperf", "import", "/dev/stdin", "--output", "/dev/stdout"]
    done = subprocess.run(command, input=GOOD, text=True, capture_output=True, check=True)
    assert tomllib.loads(done.stdout)["measured"][0]["values"] == VALUES
    assert done.stderr.startswith("imported 1 launch on")
