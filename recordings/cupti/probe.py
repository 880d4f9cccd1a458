"""Observes the host functions of the libcupti that the loader finds, with no GPU: `python -m recordings.cupti.probe`.

A case is a function `case_NAME(cu)` that returns {label: value}.
"""

from functools import partial

from recordings.cupti.host._steps import Cupti
from recordings.probing import cases_in, isolated, print_observations

if __name__ == "__main__":
    cases = cases_in("recordings.cupti.host")
    print_observations({name: partial(isolated, partial(case, Cupti())) for name, case, _ in cases})
