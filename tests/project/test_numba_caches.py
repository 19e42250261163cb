"""Numba renews a function's cache when its own file changes, but not when one that it calls does.

So such a file ends with a checksum of those others. Otherwise an upgrade could run old code.
"""

import zlib

import pytest

from tests.common import ROOT

ARMA = "analytic/process/filtering.py"
ROOTS = [f"analytic/process/state_space/{name}.py" for name in ("lanes", "roots")]
FILTER = "analytic/process/state_space/filtering.py"
SMOOTHING = "analytic/process/smoothing/filtering.py"
CALLS = {
    SMOOTHING: ROOTS[:1],
    "models/fast/ets.py": [SMOOTHING],
    FILTER: [ARMA, *ROOTS],
    "analytic/process/state_space/smoothing.py": ROOTS,
    "models/corrections.py": ["models/complex_step.py"],
    "models/fast/pooled.py": ["analytic/families/pooled/regressions.py"],
    "models/kalman.py": ["models/complex_step.py"],
    "models/state_space.py": ["models/complex_step.py"],
    "models/fast/whitened.py": [ARMA],
    "models/fast/dynamic.py": [
        FILTER,
        *(f"analytic/families/dynamic/{name}.py" for name in ("bending", "coordinates")),
    ],
}


def last_line(name):
    source = "".join((ROOT / other).read_text("utf-8") for other in CALLS[name])
    return (
        f"# For Numba's cache, a checksum of the files that it calls: {zlib.crc32(source.encode())}"
    )


@pytest.mark.parametrize("name", CALLS)
def test_a_compiled_file_changes_with_those_that_it_calls(name):
    assert (ROOT / name).read_text("utf-8").splitlines()[-1] == last_line(name)
