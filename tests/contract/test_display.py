"""Printing, imports and the bundled data."""

import inspect
import pickle
import pydoc
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import fields

import arviz as az
import matplotlib.pyplot as plt
import pandas as pd
import pytest

import tszoo as tz
from tests.common import (
    BOOK_TAR,
    ROOT,
    ar_series,
    noise,
    quick,
)
from tests.registry import CASES, every_case, fit_of, manual, rising

Y = pd.Series(ar_series([0.4], 80), pd.period_range("2001", periods=80, freq="M"))


@pytest.mark.parametrize("plot", ["plot_trace_dist", "plot_rank", "plot_pair", "plot_ppc_dist"])
def test_arviz_plots(plot):
    fit = quick(tz.TAR(1, variance="shared", intercept=False), Y, draws=250)
    getattr(az, plot)(fit.add_groups() if "ppc" in plot else fit.idata, backend="matplotlib")
    assert any(axes.has_data() for axes in plt.gcf().axes)
    plt.close("all")


def test_a_users_text_stays_text():
    name = "<script>$x$</script>"
    y, x = pd.Series(noise(50), name=name), pd.DataFrame({name: noise(50, 1)})
    fit = quick(tz.Regression(), y, x)
    for shown in (
        fit,
        fit.check(),
        fit.exact,
        fit.model.mle(y, x),
        fit.forecast(1, [1]),
        tz.TAR(1).mle(y),
    ):
        assert name in str(shown)
        assert "<script>" not in shown._repr_html_()
        assert "&lt;script&gt;$x$" in shown._repr_html_()


def test_models_are_frozen_values_that_print_as_they_are_written():
    names = (
        vars(tz.priors)
        | vars(manual)
        | {"rising": rising}
        | {name: getattr(tz, name) for name in tz.models.__all__}
    )
    for model in [BOOK_TAR, *(case.model for case in CASES.values())]:
        laws = isinstance(getattr(model, "prior", None), Mapping)  # which print as formulas
        again = pickle.loads(pickle.dumps(model)) if laws else eval(repr(model), names)
        assert (again, hash(again)) == (model, hash(model))
        assert "y[t]" in model._repr_html_()
        with pytest.raises(AttributeError):
            setattr(model, fields(model)[0].name, None)


def test_everything_exact_runs_without_pymc():
    code = (
        "import sys, tszoo as tz; y = tz.datasets.load('lake_huron')\n"
        "for model in tz.AR(2), tz.TAR(1), tz.Sinusoid(), tz.Regression(ma=1):\n"
        "    model.mle(y), tz.fit(model, y, method='exact').forecast(2)\n"
        "assert not {'pymc', 'pytensor'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", tz.datasets.names())
def test_each_data_set_has_a_source_and_fits(name):
    data = tz.datasets.load(name)
    assert data.attrs["source"]
    y = data if data.ndim == 1 else data.iloc[:, 0]
    model = tz.Sinusoid(period=100) if name == "ice_core" else tz.AR(1)  # whose times are uneven
    assert quick(model, y, draws=1).y.index.equals(data.index)


@every_case
def test_a_fits_methods_are_ordinary_ones(case):
    fit = fit_of(case)
    assert type(fit).__name__ == {"Ricker": ""}.get(name := type(case.model).__name__, name) + "Fit"
    for name, method in inspect.getmembers(type(fit), inspect.isfunction):
        if not name.startswith("_"):
            assert method.__doc__ or inspect.getdoc(method), name
            assert f"{name}(" in pydoc.plain(pydoc.render_doc(type(fit)))


@pytest.mark.slow
def test_mypy_knows_each_familys_fit(tmp_path):
    code = (
        "import tszoo as tz\n"
        "tz.fit(tz.AR(1), [], seed=1).roots(0.9), tz.fit(tz.TAR(1), []).rule()\n"
        "tz.fit(tz.AR(1), []).rule()\n"
    )
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, tmp_path / "use.py"]
    (tmp_path / "use.py").write_text(code)
    errors = subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stdout.splitlines()
    assert ':3: error: "ARFit" has no attribute "rule"' in errors[0]
    assert "Found 1 error" in errors[-1]
