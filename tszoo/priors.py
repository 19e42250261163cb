"""The priors. One that you give is in your data's units and is used as given."""

from tszoo.analytic.gaussian.priors import Conjugate, Independent, Reference, Uniform
from tszoo.analytic.gaussian.variance_priors import HalfCauchy, HalfNormal, InverseGamma

__all__ = [
    "Conjugate",
    "HalfCauchy",
    "HalfNormal",
    "Independent",
    "InverseGamma",
    "Reference",
    "Uniform",
]
