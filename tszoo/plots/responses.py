"""The response to a shock."""

from matplotlib.axes import Axes

from tszoo.analytic.data.arguments import percent_labels, tails
from tszoo.fits.base import Fit
from tszoo.plots.style import GREY, legend, look, name, panel, percent, whole_ticks
from tszoo.plots.timeaxis import band
from tszoo.responses import Response


def impulse_response(
    source: Fit | Response, steps: int = 20, *, prob: float = 0.95, ax: Axes | None = None
) -> Axes:
    """The median response and its band, with a curve for each regime and size of shock.

    `source` is the result of `fit.impulse_response`, or a fit, to follow for `steps` steps.
    """
    if not isinstance(source, Fit | Response):
        raise ValueError(
            "plots.impulse_response needs the result of tz.fit or fit.impulse_response, got "
            f"{type(source).__name__}"
        )
    response = source.impulse_response(steps) if isinstance(source, Fit) else source
    table, (low, high) = response.summary(prob), percent_labels(tails(prob))
    ax, cases = panel(ax, (6.5, 3.4)), list(response.draws.dims[2:-1])
    ax.axhline(0, color=GREY, linewidth=0.7)
    for i, (case, own) in enumerate(table.groupby(cases, sort=False) if cases else [((), table)]):
        parts = [
            f"shock {at:+g}" if dim == "shock" else f"{at} regime" for dim, at in zip(cases, case)
        ]
        x, (color, dashes, _) = own.index.get_level_values("step").to_numpy(), look(i)
        ax.plot(x, own["median"], color=color, linestyle=dashes, label=", ".join(parts) or "median")
        band(ax, x, own[low].to_numpy(), own[high].to_numpy(), color, 0.18)
    whole_ticks(ax)
    ax.set_xmargin(0.01)
    name(ax, "steps after the shock", f"{response.draws.name}" + ", per unit" * response.per_unit)
    legend(ax, above=True, title=f"with {percent(prob)} bands")
    return ax
