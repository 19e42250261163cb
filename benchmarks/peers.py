"""Each job beside its peer, on the same data, prior and likelihood, with the answers compared."""

import inspect
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import tszoo as tz
from benchmarks import rivals
from benchmarks.common import ar_data, duration, in_new_process, print_row, t_data, tar_data, timed
from tszoo.priors import HalfNormal, Independent, InverseGamma, Uniform

AR = tz.AR(2, prior=Independent(0, 1, HalfNormal(1)))
TAR = tz.TAR(
    1,
    intercept=False,
    variance="shared",
    threshold=Uniform(-5, 5),
    prior=Independent(0, 10**0.5, InverseGamma(2, 2)),
)
AIRLINE = tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, 12))
PASSENGERS = np.log(tz.datasets.load("airline"))
STRUCTURAL = {
    "level": (tz.DLM(), tz.datasets.load("nile"), {"level": "llevel"}),
    "monthly": (
        tz.DLM("linear", period=12),
        PASSENGERS,
        {"level": "lltrend", "freq_seasonal": [{"period": 12}]},
    ),
}


class Result(NamedTuple):
    ours: str
    theirs: str
    ratio: float
    same: bool


def _rate(seconds: float, idata: Any, model: Any, y: Any) -> tuple[float, bool]:
    """ESS per second, and whether the means are the exact ones to 5 Monte Carlo errors."""
    table = tz.check(idata, model.exact(y)).table
    return table["ess_bulk"].min() / seconds, bool((table["z_mean"].abs() < 5).all())


@cache
def _peer_rate(peer: Callable[[Any], Any], model: Any, data: Any, n: int) -> tuple[float, bool]:
    peer(data(200, 0))  # the same warm-up as ours: a fit to other data
    y = data(n, n)
    return _rate(*timed(lambda: peer(y), 2), model, y)


def sampling(model: Any, data: Any, method: str, peer: Callable[[Any], Any], n: int) -> Result:
    theirs, agrees = _peer_rate(peer, model, data, n)
    fit, y = partial(tz.fit, model, method=method, seed=1, progressbar=False), data(n, n)
    fit(data(200, 0))
    ours, right = _rate(*timed(lambda: fit(y).idata, 2), model, y)
    return Result(f"{ours:,.0f} ESS/s", f"{theirs:,.0f} ESS/s", ours / theirs, right and agrees)


def _times(ours: float, theirs: float, same: Any) -> Result:
    return Result(duration(ours), duration(theirs), theirs / ours, bool(same))


def first_fit() -> Result:
    data = f"import numpy as np; y = np.array({ar_data(200, 1).tolist()})\n"
    ours = "import tszoo as tz; from tszoo.priors import *\n"
    ours += f"idata = tz.fit(tz.{AR!r}, y, progressbar=False).idata"
    theirs = f"Any = object; SAMPLE = {rivals.SAMPLE}\n"
    theirs += f"{inspect.getsource(rivals.pymc_ar)}idata = pymc_ar(y)"
    codes = [f"{data}{code}\nprint(float(idata.posterior['v'].mean()))" for code in (ours, theirs)]
    runs = np.array([[in_new_process(code) for code in codes] for _ in range(4)], dtype=float)
    seconds, means = np.median(runs[1:], axis=0).T  # the first round fills the compile cache
    return _times(*seconds, abs(means[0] - means[1]) < 0.01)


def tar_mle() -> Result:
    y, model = tar_data(10_000, 1), tz.TAR(1, intercept=False, variance="shared")
    theirs, threshold = rivals.tsdyn_setar(y)
    ours, mle = timed(lambda: model.mle(y), 1)
    return _times(ours, theirs, np.isclose(mle.params["threshold"], threshold))


def ar_summary(n: int) -> Result:
    from statsmodels.tsa.ar_model import AutoReg

    y = ar_data(n, 1)
    ours, summary = timed(lambda: tz.AR(2).exact(y).summary(), 1)
    theirs, intervals = timed(lambda: AutoReg(y, 2).fit().conf_int(), 1)
    errors = (summary.iloc[:3, 2:] - intervals).abs().max(axis=1)  # theirs are normal, not t
    return _times(ours, theirs, (errors < 0.05 * summary["sd"][:3]).all())


def orders() -> Result:
    from statsmodels.tsa.ar_model import ar_select_order

    y = ar_data(10_000, 1)
    ours, table = timed(lambda: tz.select_order(y, 20), 1)
    theirs, chosen = timed(lambda: ar_select_order(y, 20), 1)
    return _times(ours, theirs, table["bic"].idxmin() == len(chosen.ar_lags))


def regression_mle() -> Result:
    from statsmodels.tsa.arima.model import ARIMA

    x = np.random.default_rng(0).standard_normal((10_000, 2))
    y = x @ [1, -2] + ar_data(10_000, 1)
    ours, mle = timed(lambda: tz.Regression(ar=2).mle(y, x), 1)
    theirs, fit = timed(lambda: ARIMA(y, x, order=(2, 0, 0)).fit(), 2)
    return _times(ours, theirs, np.allclose(mle.params, fit.params, atol=1e-3))


@cache
def _extras_rate() -> tuple[float, list[float]]:
    return rivals.extras("extras_sarimax.py", PASSENGERS.diff().diff(12).dropna())


def airline_draws(method: str) -> Result:
    theirs, means = _extras_rate()
    fit = partial(tz.fit, AIRLINE, method=method, seed=1, progressbar=False)
    fit(PASSENGERS[:100])
    seconds, found = timed(lambda: fit(PASSENGERS), 2)
    ours, right = _rate(seconds, found.idata, AIRLINE, PASSENGERS)
    agrees = np.allclose(means, found.exact.summary()["mean"][:2], atol=0.01)
    return Result(f"{ours:,.0f} ESS/s", f"{theirs:,.0f} ESS/s", ours / theirs, right and agrees)


def airline_mle(in_r: bool) -> Result:
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    y = PASSENGERS.to_numpy()
    if in_r:
        theirs, *coefficients = rivals.r_airline(y)
    else:
        peer = partial(SARIMAX, y, None, (0, 1, 1), (0, 1, 1, 12), simple_differencing=True)
        theirs, fit = timed(lambda: peer().fit(disp=False), 2)
        coefficients = fit.params[:2]
    AIRLINE.mle(y[:100])
    ours, mle = timed(lambda: AIRLINE.mle(y), 1)
    return _times(ours, theirs, np.allclose(mle.params[:2], coefficients, atol=1e-3))


def dlm_draws(name: str) -> Result:
    model, y, _ = STRUCTURAL[name]
    theirs, medians = rivals.extras("extras_structural.py", y, name)
    fit = partial(tz.fit, model, method="nuts", seed=1, progressbar=False)
    fit(y[:80])
    seconds, found = timed(lambda: fit(y), 2)
    ours, right = _rate(seconds, found.idata, model, y)
    levels = [found.exact.marginal(label).cdf(at) for label, at in zip(found.draws, medians)]
    agrees = np.allclose(levels, 0.5, atol=0.06)
    return Result(f"{ours:,.0f} ESS/s", f"{theirs:,.3g} ESS/s", ours / theirs, right and agrees)


def dlm_mle(name: str) -> Result:
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    model, y, options = STRUCTURAL[name]
    peer = partial(UnobservedComponents, y := y.to_numpy(), **options)
    theirs, fit = timed(lambda: peer().fit(disp=False), 2)
    model.mle(y[:80])
    ours, mle = timed(lambda: model.mle(y), 1)
    return _times(ours, theirs, -1e-3 < fit.model.loglike(mle.params.to_numpy()) - fit.llf < 0.1)


def tvar_fit() -> Result:
    """The peer is a second, and the answer is the same if the fit passes its check."""
    fit = partial(
        tz.fit, tz.TVAR(12, discount=0.995, variance_discount=0.95), seed=1, progressbar=False
    )
    fit(ar_data(200, 0))
    y = ar_data(4000, 1)
    ours, found = timed(lambda: fit(y), 2)
    return _times(ours, 1.0, found.check().passed)


def uneven_periodogram(amplitude: float, algorithm: str) -> Result:
    """The whole posterior and its summary, against the power alone, on as fine a grid as ours
    starts from. The answer is the same if the highest power lies in one of its five heaviest modes.
    """
    from astropy.timeseries import LombScargle

    rng, model = np.random.default_rng(0), tz.Sinusoid(tz.priors.Uniform(1e-4, 25), ar=0)
    t = np.sort(rng.uniform(0, 10_000, 100_000))
    y = pd.Series(amplitude * np.cos(2 * np.pi * 1.3 * t) + rng.standard_normal(len(t)), t)
    model.exact(y.iloc[:500]).summary()
    ours, (posterior, _) = timed(lambda: (found := model.exact(y), found.summary()), 3)
    options = {"minimum_frequency": 1e-4, "maximum_frequency": 25, "samples_per_peak": 4}
    peer = partial(LombScargle(t, y).autopower, method="fast", **options)
    theirs, (grid, power) = timed(lambda: peer(method_kwds={"algorithm": algorithm}), 3)
    modes = posterior.peaks()[:5]  # type: ignore[attr-defined]
    return _times(ours, theirs, (modes["frequency"] - grid[power.argmax()]).abs().min() < 2.5e-5)


def jobs() -> Iterator[tuple[str, str, float | None, Callable[[], Result]]]:
    ar, tar = partial(sampling, AR, ar_data), partial(sampling, TAR, tar_data)
    for n in (200, 10_000, 100_000):
        yield f"AR(2), NUTS, T = {n:,}", "`pm.AR`", 20, partial(ar, "nuts", rivals.pymc_ar, n)
    for n, target in ((200, None), (10_000, 8), (100_000, 80)):
        yield f"AR(2), NUTS, T = {n:,}", "CmdStan", target, partial(ar, "nuts", rivals.stan_ar, n)
    yield "AR(2), first NUTS fit in a new process", "`pm.AR`", 1 / 1.1, first_fit
    yield "AR(2), exact draws, T = 200", "`pm.AR`", 200, partial(ar, "exact", rivals.pymc_ar, 200)
    for method, n, target in (("nuts", 1000, 100), ("nuts", 10_000, 100), ("exact", 1000, 1000)):
        name = f"the book's TAR, {'NUTS' if method == 'nuts' else 'exact draws'}, T = {n:,}"
        yield name, "PyMC with Metropolis", target, partial(tar, method, rivals.pymc_tar, n)
    for n in (300, 10_000):
        job = partial(sampling, tz.AR(2, noise="t"), t_data, "nuts", rivals.pymc_t, n)
        yield f"AR(2) with t noise, NUTS, T = {n:,}", "PyMC, compiled once", 2, job
    for method, name, target in (("nuts", "NUTS", 40), ("exact", "exact draws", 200)):
        job = partial(airline_draws, method)
        yield f"airline model, {name}", "pymc-extras, compiled once", target, job
    yield "airline model, `mle`", "statsmodels `SARIMAX`", 5, partial(airline_mle, False)
    yield "airline model, `mle`", "R's `arima`", 2, partial(airline_mle, True)
    for name, job, target in (("level", "local level", 100), ("monthly", "trend and season", 20)):
        yield f"DLM, {job}, NUTS", "pymc-extras, compiled once", target, partial(dlm_draws, name)
        yield f"DLM, {job}, `mle`", "statsmodels `UnobservedComponents`", 2, partial(dlm_mle, name)
    yield "TVAR(12), fixed discounts, NUTS, T = 4,000", "one second", 1, tvar_fit
    for amplitude, data in ((0.3, "a wave"), (0, "no wave")):
        for algorithm, which in (("lra", "its default"), ("fasper", "its quickest")):
            name = f"`Sinusoid(ar=0)`, 100,000 uneven times, {data}"
            job = partial(uneven_periodogram, amplitude, algorithm)
            yield name, f"astropy's fast `LombScargle`, {which}", 2, job
    yield "TAR `mle`, T = 10,000", "tsDyn", 200, tar_mle
    for n, target in ((200, 2), (1_000_000, 5)):
        yield (
            f"AR(2) exact summary, T = {n:,}",
            "statsmodels `AutoReg`",
            target,
            partial(ar_summary, n),
        )
    yield "AR orders 0 to 20, T = 10,000", "statsmodels `ar_select_order`", 10, orders
    yield "`Regression(ar=2).mle`, T = 10,000", "statsmodels `ARIMA`", 10, regression_mle


def run(only: str) -> None:
    print_row("job", "peer", "tszoo", "peer's", "ratio", "target", "same answer", header=True)
    differing = []
    for name, peer, target, job in jobs():
        if only not in f"{name} {peer}":
            continue
        try:
            ours, theirs, ratio, same = job()
        except rivals.Absent as reason:
            print_row(name, peer, reason, "", "", "", "")
            continue
        goal = "" if target is None else f"{target:.4g}×" + " (missed)" * bool(ratio < target)
        shown = f"{ratio:,.0f}×" if ratio > 20 else f"{ratio:.1f}×"
        print_row(
            name, peer, ours, theirs, shown, goal.replace("0.9091", "0.91"), "yes" if same else "NO"
        )
        differing += [name] * (not same)
    if differing:
        raise SystemExit(f"the answers differ for: {', '.join(differing)}")
