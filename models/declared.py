"""A declaration, evaluated as it stands: in NumPy, with nothing to compile."""

from functools import cached_property

import numpy as np
import pymc as pm
from pymc.model.transform.conditioning import remove_value_transforms

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import count

MODE = "FAST_COMPILE"


class Declaration:
    def __init__(self, built: pm.Model) -> None:
        self.model = remove_value_transforms(built)

    @cached_property
    def _evaluate(self) -> pm.pytensorf.PointFunc:
        model = self.model
        terms = [model.logp(), model.logp(model["y"])]
        return model.compile_fn(terms, inputs=model.value_vars, on_unused_input="ignore", mode=MODE)

    def log_densities(self, parameters: Parameters) -> Array:
        """At each draw: the joint log density, and that of y alone."""
        free = {rv.name: parameters[rv.name].astype(rv.dtype) for rv in self.model.free_RVs}
        points = ({name: free[name][i] for name in free} for i in range(count(parameters)))
        return np.reshape(list(map(self._evaluate, points)), (-1, 2)).T

    def draw(self, names: list[str], size: int, rng: np.random.Generator) -> Parameters:
        """Some variables, from their prior."""
        found = pm.draw([self.model[name] for name in names], size, random_seed=rng, mode=MODE)
        return {name: values if size > 1 else values[None] for name, values in zip(names, found)}


class DeclaredPrior:
    """The prior of a model that has no analysis, as its declaration states it."""

    def __init__(self, built: pm.Model) -> None:
        self.declared, self.built = Declaration(built), built
        terms = [*built.free_RVs, *built.potentials]
        self.text = "; ".join(term.str_repr() for term in terms)

    @cached_property
    def proper(self) -> bool:
        """Whether PyMC can draw from it."""
        try:
            self.declared.draw([rv.name for rv in self.built.free_RVs], 1, np.random.default_rng(0))
        except NotImplementedError:
            return False
        return not self.built.potentials

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        if not self.proper:
            raise ValueError("the prior is improper, or has a Potential, so it has no draws")
        names = [variable.name for variable in self.built.free_RVs + self.built.deterministics]
        return self.declared.draw(names, size, rng)

    def log_density(self, parameters: Parameters) -> Array:
        joint, likelihood = self.declared.log_densities(parameters)
        return joint - likelihood
