"""The priors. One that you give is in your data's units and is used as given."""

from tszoo.analytic.noise import HalfCauchy, HalfNormal, InverseGamma
from tszoo.analytic.priors import Conjugate, Independent, Reference, Uniform

__all__ = [
    "Conjugate",
    "HalfCauchy",
    "HalfNormal",
    "Independent",
    "InverseGamma",
    "Reference",
    "Uniform",
]
