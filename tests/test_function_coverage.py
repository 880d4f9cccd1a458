"""conftest.py runs this last, with every call that the suite made through a C function pointer."""

import pytest

from scripts.generate_docs import every_surface
from tests.support import identity


def test_the_suite_calls_every_function_of_every_library(request, called_functions):
    options = request.config.option
    if (
        request.config.args != ["tests"]
        or options.keyword
        or options.markexpr
        or hasattr(request.config, "workerinput")
    ):
        pytest.skip("needs the whole suite, in one process")
    exported = {identity(surface, function) for surface in every_surface() for function in surface.emulated}
    assert sorted(exported - called_functions) == []
