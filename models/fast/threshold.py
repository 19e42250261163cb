"""A TAR's fast form: the splits are summed out, and each draw's is recovered afterwards."""

from dataclasses import replace

from tszoo.analytic.data.arguments import Array, within_memory
from tszoo.analytic.families.tar.posterior import TARPosterior
from tszoo.analytic.families.tar.splits import Splits
from tszoo.analytic.posterior.mixture import heaviest
from tszoo.models.fast.form import FastForm
from tszoo.models.fast.regression import fast_regression

LEFT_OUT = 1e-7
"""The most posterior mass in the splits that the sum leaves out."""


def fast_threshold(posterior: TARPosterior) -> FastForm:
    layout, search = posterior.layout, posterior.search
    splits = posterior.states[heaviest(posterior.weights, LEFT_OUT)]
    if not layout.labels_of("threshold", "delay"):
        return fast_regression(posterior, splits)
    size = len(splits) * len(layout.labels) ** 2
    within_memory("the sum over splits for NUTS", 20 * size, "use method='exact'")
    return summed_over(splits, search, fast_regression(posterior, splits, search.log_prior(splits)))


def summed_over(splits: Array, search: Splits, form: FastForm) -> FastForm:
    return replace(
        form,
        recover=lambda chosen, rng: search.draw_within(splits[chosen], rng),
        splits=len(splits),
        log_recovered=lambda chosen, found: search.log_within(splits[chosen], found),
    )
