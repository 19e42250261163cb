"""Every other public call, under default priors, at three lengths and at orders 2 and 12."""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import tszoo as tz
from benchmarks.common import ar_data, duration, in_new_process, print_row, tar_data, timed

LENGTHS = (200, 10_000, 100_000)
type Job = Callable[[int], Callable[[], Any]]
"""Given a length, prepares its data and returns the call to time."""

fit = partial(tz.fit, seed=1, progressbar=False)


@cache
def _data(kind: str, n: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(n)
    x, wave = rng.standard_normal((n, 2)), np.cos(2 * np.pi * 0.123 * np.arange(n))
    if kind.startswith("season"):
        model = tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, int(kind.split()[1])))
        return (model.simulate(n, seed=1, ma=[-0.4], seasonal_ma=[-0.6]),)
    three = {"phi": [0.6, -0.5, 0.3], "intercept": [0.5, 0, -1], "threshold": (-0.5, 0.7)}
    return {
        "ar": lambda: (ar_data(n, 1),),
        "positive": lambda: (np.exp(ar_data(n, 1) / 4),),
        "gaps": lambda: (np.where(rng.random(n) < 0.01, np.nan, ar_data(n, 1)),),
        "tar": lambda: (tar_data(n, 1),),
        "three": lambda: (tz.TAR(1, regimes=3).simulate(n, seed=1, **three),),
        "drift": lambda: (tz.DLM("linear", period=12).simulate(n, seed=1, w=[0.1, 1e-4, 1e-3]),),
        "wave": lambda: (wave + x[:, 0],),
        "noise": lambda: (x[:, 0],),
        "shifts": lambda: (x[:, 0] + np.repeat([0, 2, -1, 4, 1], n // 5),),
        "regression": lambda: (x @ [1, -2] + ar_data(n, 1), x),
    }[kind]()


@cache
def _fitted(model: Any, kind: str, n: int) -> Any:
    return fit(model, *_data(kind, n), method="exact")


def on_data(kind: str, call: Callable[..., Any]) -> Job:
    return lambda n: partial(call, *_data(kind, n))


def on_fit(model: Any, kind: str, call: Callable[[Any], Any]) -> Job:
    return lambda n: partial(call, _fitted(model, kind, n))


def _summary(model: Any, *data: Any) -> Any:
    return model.exact(*data).summary()


def _save_and_load(fitted: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        fitted.save(Path(folder, "fit.nc"))
        return tz.load(Path(folder, "fit.nc"))


def _compare(models: list[Any], n: int) -> Callable[[], Any]:
    return partial(tz.compare, [_fitted(model, "tar", n) for model in models])


def _plot(name: str, fitted: Any) -> None:
    import matplotlib.pyplot as plt

    getattr(tz.plots, name)(fitted)
    plt.gcf().canvas.draw()
    plt.close("all")


def _slow(job: Job, longest: int) -> Job:
    """Skip lengths at which a call that is linear in T would take minutes."""
    return lambda n: job(n) if n <= longest else None  # type: ignore[return-value]


def jobs() -> Iterator[tuple[str, Job]]:
    import pymc as pm

    def fits(model: Any, kind: str, longest: int = LENGTHS[-1]) -> Iterator[tuple[str, Job]]:
        name = f"`{model!r}`" + {"gaps": ", 1% gaps"}.get(kind, "")
        if model.bind(*_data(kind, 200)).posterior:
            yield f"{name} exact summary", on_data(kind, partial(_summary, model))
        yield f"{name} `mle`", on_data(kind, model.mle)
        yield f"{name} `fit`", _slow(on_data(kind, partial(fit, model)), longest)

    yield from fits(tz.Sinusoid(), "wave")
    yield from fits(tz.Sinusoid(ar=0), "wave")
    yield (
        "`Sinusoid()` exact summary, pure noise",
        on_data("noise", partial(_summary, tz.Sinusoid())),
    )
    yield from fits(tz.Sinusoid(period=12, harmonics=6), "wave")
    yield from fits(tz.Regression(ar=1), "regression")
    yield from fits(tz.Regression(ma=1), "regression")
    yield from fits(tz.Regression(ar=1, ma=1), "regression")
    yield from fits(tz.Regression(ma=4), "regression")
    yield from fits(tz.AR(2, likelihood="exact"), "gaps")
    for period in (12, 52, 168):
        seasonal = tz.ARIMA((0, 1, 1), seasonal=(0, 1, 1, period))
        job = on_data(f"season {period}", partial(fit, seasonal))
        yield f"`{seasonal!r}` `fit`", _slow(job, 10_000)
    for model, kind in (
        (tz.DLM(), "ar"),
        (tz.DLM("linear", period=12), "drift"),
        (tz.TVAR(12, discount=0.995, variance_discount=0.95), "ar"),
        (tz.TVAR(2), "ar"),
    ):
        yield f"`{model!r}` `mle`", on_data(kind, model.mle)
        yield f"`{model!r}` `fit`", on_data(kind, partial(fit, model))
        yield f"`{model!r}` `states`", on_fit(model, kind, lambda f: f.states())
    for model in (tz.Breaks(), tz.Breaks(2), tz.Breaks(changes="coefficients")):
        yield f"`{model!r}` `fit`", _slow(on_data("shifts", partial(fit, model)), 10_000)
    yield from fits(tz.ETS(period=12), "drift", 10_000)
    for model in (tz.AR(2, transform="log"), tz.AR(2, transform="boxcox")):
        yield f"`{model!r}` `fit`", _slow(on_data("positive", partial(fit, model)), 10_000)
    laplace = tz.AR(2, prior={"phi": pm.Laplace.dist(0, 1)})
    yield "`AR(2)`, Laplace prior, `fit`", on_data("ar", partial(fit, laplace))
    for model, longest in (
        (tz.AR(2, noise="t"), LENGTHS[-1]),
        (tz.Regression(ar=1, noise="t"), 10_000),
        (tz.TAR(2, noise="t"), 10_000),
    ):
        yield f"`{model!r}` `fit`", _slow(on_data("tar", partial(fit, model)), longest)
    yield "`AR(2)` `update`", on_fit(tz.AR(2), "ar", lambda f: f.update(0.0))
    yield "`AR(2)` `backtest`", on_data("ar", partial(tz.backtest, tz.AR(2), steps=5))
    yield (
        "`TAR(2)` `impulse_response(20)`",
        on_fit(tz.TAR(2), "tar", lambda f: f.impulse_response(20)),
    )
    for p in (2, 12):
        ar, tar = tz.AR(p), tz.TAR(p)
        yield from fits(ar, "ar")
        yield from fits(tz.Regression(ar=p), "regression")
        yield from fits(tar, "tar")
        yield f"`{tar!r}` exact summary, linear data", on_data("ar", partial(_summary, tar))
        delays = tz.TAR(p, delay=range(1, 5))
        yield f"`TAR({p})`, 4 delays, exact summary", on_data("tar", partial(_summary, delays))
        three = on_data("three", partial(_summary, tz.TAR(p, regimes=3)))
        yield f"`TAR({p})`, 3 regimes, exact summary", _slow(three, 200)
        yield f"`{tar!r}` Metropolis", on_data("tar", partial(fit, tar, method="metropolis"))
        for model, kind, names in (
            (ar, "ar", ["check", "roots", "spectrum", "components", "residuals", "replicate"]),
            (tar, "tar", ["check", "regime_probabilities", "evidence", "residuals", "replicate"]),
        ):
            for name in names:
                yield (
                    f"`{model!r}` `{name}`",
                    on_fit(model, kind, lambda f, name=name: getattr(f, name)()),
                )
            yield (
                f"`{model!r}` `forecast(50)`",
                on_fit(model, kind, lambda f: f.forecast(50).summary()),
            )
        yield f"`{ar!r}` save and load", on_fit(ar, "ar", _save_and_load)
        yield f"`compare`, `AR(1)` and `{ar!r}`", partial(_compare, [tz.AR(1), ar])
        yield f"`compare`, `AR(1)` and `{tar!r}`", partial(_compare, [tz.AR(1), tar])
        for model, kind, names in (
            (
                ar,
                "ar",
                ["posterior", "series", "residuals", "acf", "roots", "spectrum", "components"],
            ),
            (tar, "tar", ["regimes", "lag_scatter", "threshold"]),
        ):
            for name in names:
                yield f"`{model!r}` `plots.{name}`", on_fit(model, kind, partial(_plot, name))
    yield (
        "`Sinusoid()` `plots.frequency`",
        on_fit(tz.Sinusoid(), "wave", partial(_plot, "frequency")),
    )


def run(only: str) -> None:
    import matplotlib

    matplotlib.use("Agg")
    print_row("call", *(f"T = {n:,}" for n in LENGTHS), header=True)
    for name, job in jobs():
        if only in name:
            job(LENGTHS[0])()  # imports and compilation
            calls = map(job, LENGTHS)
            print_row(name, *(duration(timed(call)[0]) if call else "not run" for call in calls))


def large(only: str) -> None:
    """Each in a process of its own, for its peak memory."""
    print_row("exact summary", "data", "T", "time", "peak memory", header=True)
    for model, kind, n in (
        (tz.AR(2), "ar", 10**6),
        (tz.Sinusoid(), "wave", 10**6),
        (tz.Sinusoid(), "noise", 10**6),
        (tz.Sinusoid(ar=0), "wave", 10**6),
        (tz.Sinusoid(ar=0), "noise", 10**6),
        (tz.TAR(2), "tar", 10**6),
        (tz.TAR(2), "ar", 10**6),
        (tz.TAR(2, regimes=3), "three", 2000),
        (tz.TAR(2, regimes=3), "ar", 2000),
        (tz.TAR(2, regimes=3, variance="shared"), "three", 2000),
        (tz.TAR(2, regimes=3, variance="shared"), "ar", 2000),
    ):
        if only not in repr(model):
            continue
        code = (
            "import re, tszoo as tz; from benchmarks.breadth import _data, _summary, timed\n"
            f"data = _data({kind!r}, {n}); print(timed(lambda: _summary(tz.{model!r}, *data))[0])\n"
            "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
        )
        seconds, kilobytes = map(float, in_new_process(code)[1].split())
        print_row(f"`{model!r}`", kind, f"{n:,}", duration(seconds), f"{kilobytes / 1e6:.2f} GB")
    code = "import tszoo as tz; tz.AR(2).exact(tz.datasets.load('lynx')).summary()"
    seconds = np.median([in_new_process(code)[0] for _ in range(5)])
    print_row("start Python, `import tszoo`, `AR(2)`", "lynx", 114, duration(seconds), "")
