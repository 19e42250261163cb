"""What must hold for any model, options and series."""

import copy
import pickle
import random
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import tszoo as tz
from tests.common import PRIORS, ar_series, close, noise, quick
from tszoo.priors import Uniform

pytestmark = pytest.mark.filterwarnings("ignore::tszoo.ModelWarning")
one = st.sampled_from
any_prior = one([None, *PRIORS.values()])


def models(prior=None):
    prior = st.none() if prior is None else prior
    return st.one_of(
        st.builds(tz.AR, one([0, 1, 2, 5, [1, 3]]), prior=prior),
        st.builds(
            tz.AR,
            one([1, 2]),
            stationary=st.just(True),
            likelihood=one(["conditional", "exact"]),
            prior=prior,
        ),
        st.builds(tz.Sinusoid, one([0.1, (0.05, 0.25), None]), harmonics=one([1, 2]), prior=prior),
        st.builds(
            tz.TAR,
            one([1, 2, (2, 1)]),
            delay=one([1, 2, [1, 2]]),
            variance=one(["separate", "shared"]),
            prior=prior,
        ),
        st.builds(tz.TAR, st.just(1), regimes=st.just(3), prior=prior),
        st.builds(
            tz.Regression, ar=one([0, 1]), ma=one([0, 1]), period=one([None, 7]), prior=prior
        ),
    )


@st.composite
def series(draw, shortest=40):
    n, seed = draw(st.integers(shortest, 90)), draw(st.integers(0, 10**6))
    y = ar_series([draw(st.floats(-0.8, 0.9))], n, seed) + draw(one([0, 2])) * np.cos(np.arange(n))
    y[draw(st.lists(st.integers(0, max(n - 14, 0)), max_size=2))] = np.nan
    return y


@given(models(), series(), st.floats(-9, 9), one([0, 1e3, -1e6, 1e9]))
def test_units_change_the_posterior_only_by_the_same_map(model, y, power, shift):
    scale = 10**power
    moved = (y + shift) * scale
    before, after = quick(model, y, draws=200), quick(model, moved, draws=200)
    error = 1e-6 + 1e-12 * abs(shift)  # the shift costs the data some digits
    for label, row in before.exact.summary().iterrows():
        name = label.split("[")[0]
        factor = {"v": scale**2, "a": scale, "b": scale, "threshold": scale}.get(name, 1)
        if name != "intercept":  # which moves with the lags' coefficients: see the predictions
            found = after.exact.marginal(label).ppf([0.025, 0.975]) / factor - shift * (
                name == "threshold"
            )
            close(found, row.iloc[2:], 0, 10 * error * np.ptp(row.iloc[2:].to_numpy()))
    want, found = before.fitted(), after.fitted() / scale
    close(found["mean"] - shift, want["mean"], 0, 0.25 * want["sd"].max())


@given(models(), series(), one(["list", "dates", "periods", "years", "polars", "xarray"]))
def test_the_container_and_the_index_change_nothing(model, y, kind):
    y[0] = np.nan_to_num(y[0])
    held = {
        "list": lambda: y.tolist(),
        "dates": lambda: pd.Series(y, pd.date_range("1999", periods=len(y), freq="QS")).dropna()[
            ::-1
        ],
        "periods": lambda: pd.Series(y, pd.period_range("1999", periods=len(y), freq="W")),
        "years": lambda: pd.Series(y, 1800 + np.arange(len(y))).dropna().to_frame(),
        "polars": lambda: pl.Series(y, nan_to_null=True),
        "xarray": lambda: xr.DataArray(y),
    }[kind]()
    first, second = quick(model, y, draws=20), quick(model, held, draws=20)
    assert first.idata.posterior.equals(second.idata.posterior)
    assert np.array_equal(first.forecast(2).draws, second.forecast(2).draws)


@given(models(any_prior), series())
def test_densities_integrate_to_one_and_ppf_inverts_cdf(model, y):
    posterior, levels = model.exact(y), special.ndtr(np.linspace(-4, 4, 41))
    for marginal in map(posterior.marginal, posterior.labels):
        if marginal.discrete:
            close(marginal.pdf(marginal.values).sum(), 1)
            continue
        knots = marginal.ppf(levels)
        close(marginal.cdf(knots), levels, 0, 1e-8)
        # Steps and narrow peaks need many points, and those densities are cheap.
        each = 3000 if hasattr(marginal, "lower") else 10
        points = knots[:-1, None] + np.diff(knots)[:, None] * (np.arange(each) + 0.5) / each
        close(marginal.pdf(points).mean(axis=1) @ np.diff(knots), 1, 0.01)


@given(models(any_prior), series(), st.integers(0, 2**40))
def test_a_seed_fixes_the_draws_and_nothing_else_is_touched(model, y, seed):
    def state():
        return pickle.dumps((np.random.get_state(), random.getstate(), np.geterr()))  # noqa: NPY002

    y = pd.Series(y, pd.date_range("2001", periods=len(y)))[::-1]
    kept, before = copy.deepcopy(y), state()
    first, second, other = (quick(model, y, draws=20, seed=each) for each in (seed, seed, seed + 1))
    first.forecast(2), first.replicate(2), first.add_groups(), first.summary()
    assert first.idata.posterior.equals(second.idata.posterior)
    assert not first.idata.posterior.equals(other.idata.posterior)
    assert y.equals(kept)
    assert state() == before


flag = st.booleans()
OPTIONS = st.one_of(
    st.tuples(
        st.just(tz.AR),
        st.fixed_dictionaries(
            {
                "order": one([0, 1, 2, [2], [1, 4]]),
                "likelihood": one(["conditional", "exact"]),
                "stationary": flag,
            }
        ),
    ),
    st.tuples(
        st.just(tz.Sinusoid),
        st.fixed_dictionaries(
            {"frequency": one([None, 0.2, 0.5, [0.1, 0.2], Uniform(0, 0.25), Uniform(0.1, 0.2)])},
            optional={"period": one([12, [3, 8]]), "harmonics": one([2, 3])},
        ),
    ),
    st.tuples(
        st.just(tz.TAR),
        st.fixed_dictionaries(
            {"order": one([0, 1, 2, (2, 0), ([2], 1, 1)]), "variance": one(["separate", "shared"])},
            optional={
                "delay": one([0, 3, [1, 2]]),
                "threshold": one([0.0, 50, (-0.5, 0.5), Uniform(-9, 9), Uniform(-0.3, 0.3)]),
                "regimes": st.just(3),
                "partition": st.just(lambda last: last[0] > 0),
            },
        ),
    ),
    st.tuples(
        st.just(tz.Regression),
        st.fixed_dictionaries(
            {"ar": one([0, 1]), "ma": one([0, 1])}, optional={"period": one([2, 9.5])}
        ),
    ),
)
NAMES = "order|stationar|x|frequency|period|wave|delay|threshold|regime|"
NAMES += "partition|prior|too few|coefficients|missing at|gaps"


@pytest.mark.parametrize("shortest", [4, 40])
@given(OPTIONS, flag, any_prior, one([False, False, True]), st.data())
def test_every_combination_works_or_is_refused_by_name(
    shortest, family, intercept, prior, outside, data
):
    y = data.draw(series(shortest))[: 12 if shortest < 12 else None]
    x = noise(len(y) + 2, 9) if outside else None
    past, future = (None, None) if x is None else (x[:-2], x[-2:])

    def attempt(call):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", tz.ModelWarning)
                return call()
        except ValueError as error:
            assert type(error) in (ValueError, tz.NoExactPosterior)  # not a LinAlgError
            assert pd.Series(str(error)).str.contains(rf"\b(?:{NAMES})").all(), error

    model = attempt(lambda: family[0](**family[1], intercept=intercept, prior=prior))
    if model is None:
        return
    if mle := attempt(lambda: model.mle(y, past)):
        assert np.isfinite([*mle.params, mle.aic]).all()
    if fit := attempt(lambda: quick(model, y, past, draws=100)):
        ours, exact = fit.summary(), attempt(fit.exact.summary)
        assert np.isfinite(ours.iloc[:, 2:]).all(axis=None)
        assert np.isfinite(exact.iloc[:, 2:]).all(axis=None)
        assert np.isfinite(exact).equals(np.isfinite(ours.loc[exact.index, exact.columns]))
        assert np.isfinite(fit.residuals()).all()
        assert str(fit)
        if forecast := attempt(lambda: fit.forecast(2, future)):
            assert np.isfinite(forecast.draws).all()
