"""What a plot may be given, and the error when it is given something else."""

from collections.abc import Mapping
from typing import Any

from tszoo.analytic.posterior.base import Posterior
from tszoo.fits.base import Fit
from tszoo.fits.mixture import Mixture
from tszoo.fits.pooled import PooledFit

type Source = Fit | Posterior


def _refuse_mixture(plot: str, fit: Any) -> None:
    if isinstance(fit, Mixture):
        raise ValueError(
            f"plots.{plot} is for one model, and this fit averages several. Plot one of its .fits, "
            "or for tz.Auto, fit one of its .members"
        )


def require_fit(plot: str, fit: Any) -> None:
    _refuse_mixture(plot, fit)
    if not isinstance(fit, Fit):
        raise ValueError(f"plots.{plot} needs the result of tz.fit, got {type(fit).__name__}")
    if isinstance(fit, PooledFit) and plot != "forest":
        raise ValueError(f"plots.{plot} is for one series: take one with fit.one(name)")


def require_source(plot: str, source: Any) -> None:
    _refuse_mixture(plot, source)
    if not isinstance(source, Fit | Posterior):
        raise ValueError(
            f"plots.{plot} needs the result of tz.fit or model.exact, got {type(source).__name__}"
        )


def wrong_family(plot: str, source: Source, family: str) -> ValueError:
    got = repr(source.model) if isinstance(source, Fit) else f"parameters {source.labels}"
    if isinstance(source, Fit) and source.model.redeclared:
        got += ", whose own declaration has no exact posterior"
    return ValueError(f"plots.{plot} is for {family}, got {got}")


def require_label(source: Source, label: str) -> None:
    if label in source.layout.labels:
        return
    derived = source.derived() if isinstance(source, Fit) else source.derived
    if label not in (known := [*source.layout.labels, *derived]):
        raise ValueError(f"there is no parameter {label!r}; the labels are {known}")


def exact_of(source: Source) -> Posterior | None:
    return source if isinstance(source, Posterior) else source.bound.posterior


def named(plot: str, sources: Any) -> dict[str, Source]:
    """One source, a dict that names several, or a list, which their priors or models name."""
    if isinstance(sources, Mapping):
        names, found = list(map(str, sources)), list(sources.values())
    else:
        names, found = [], list(sources) if isinstance(sources, list | tuple) else [sources]
    for source in found or [sources]:
        require_source(plot, source)
    if not names:
        names = [source.prior for source in found]
        if len(set(names)) < len(names):
            names = [repr(getattr(source, "model", "posterior")) for source in found]
        names = [text if len(text) <= 60 else text[:57] + "..." for text in names]
    if len(set(names)) < len(names):
        names = [f"{text} #{i}" for i, text in enumerate(names, start=1)]
    return dict(zip(names, found))
