"""The whole prior of a model in which some variables have laws of their own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import lgamma

import numpy as np

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Layout, vectors
from tszoo.analytic.gaussian.laws import TYPICAL, Law, Laws, Region, log_laws, require_support
from tszoo.analytic.posterior.joint_prior import JointPrior
from tszoo.analytic.process import subsets
from tszoo.analytic.process.theory import is_stationary, log_uniform


def inside(region: Region, values: Array) -> Array:
    """For each draw, whether the region holds it."""
    values = values.reshape(len(values), -1)
    if region.sign:
        phi = np.nan_to_num(region.sign * values, nan=2)
        return subsets.inside(phi, region.lags) if region.lags else is_stationary(phi)
    values = values if region.ordered else np.sort(values, axis=1)
    return (np.diff(values, prepend=region.lower, append=region.upper) >= 0).all(axis=1)


def require_fitting(laws: Laws, layout: Layout, regions: Mapping[str, Region]) -> None:
    """Refuse an unknown name, a wrong shape or an impossible support."""
    known = [name for name, variable in layout.variables.items() if not variable.discrete]
    for name, law in laws.items():
        if name not in known:
            raise ValueError(
                f"the prior names {name!r}, but this model's continuous variables are "
                f"{', '.join(known)}{_hint(name, known)}"
            )
        variable = layout.variables[name]
        if not _broadcasts(law, variable.shape):
            raise ValueError(
                f"the prior for {name!r} has shape {law.shape}, but the variable has shape "
                f"{variable.shape}: {', '.join(variable.labels[:8])}"
                + ", ..."
                * (len(variable.labels) > 8)
            )
        if name in ("v", "nu", "timescale"):
            require_support(name, law, 0, np.inf)
        if name in regions and not _reaches(law, variable.shape, regions[name]):
            ordered = " and in order" * (name in ("threshold", "frequency") and variable.shape > ())
            raise ValueError(
                f"the prior for {name!r}, {law!r}, has an impossible support: {name} must be "
                f"{regions[name].text}{ordered}"
            )
        if law.joint and name in ("v", "threshold", "frequency"):
            raise ValueError(f"the prior for {name!r} must be univariate, got {law!r}")


def _hint(name: str, known: list[str]) -> str:
    if name.partition("[")[0] in known:
        return ". Name the whole variable, and give its distribution vectors for parameters"
    hints = {
        "sigma": "For a prior on the noise's scale, square it: {'v': pm.HalfNormal.dist(1) ** 2}",
        "nu": "There is a nu only with noise='t', when nu is not fixed",
        "delay": "Give the candidates as delay=[1, 2]",
    }
    return f". {hints[name]}" if name in hints else ""


def _broadcasts(law: Law, shape: tuple[int, ...]) -> bool:
    pairs = list(zip(law.shape[::-1], shape[::-1]))
    if len(law.shape) > len(shape) or any(own not in (1, whole) for own, whole in pairs):
        return False
    return not pairs or pairs[0][0] == pairs[0][1] or (len(pairs) > 1 and not law.joint)


def _reaches(law: Law, shape: tuple[int, ...], region: Region) -> bool:
    """A wide law may miss a small region by chance, so points of the region are tried too."""
    if region.sign:
        own = np.random.default_rng(0).uniform(-1, 1, (1000, *shape)) / np.prod(shape)
        if np.isfinite(log_laws({"": law}, {"": np.vstack([own, abs(own), -abs(own)])})).any():
            return True
    return bool(inside(region, law.typical(shape)).any())


@dataclass(frozen=True, eq=False)
class MixedPrior(JointPrior):
    """Its blocks are flat in the variables that have `laws`."""

    laws: Laws = field(default_factory=dict)
    regions: Mapping[str, Region] = field(default_factory=dict)
    without_laws: JointPrior | None = None

    @property
    def proper(self) -> bool:
        named = self.layout.places(self.layout.labels_of(*self.laws))
        return all(
            (prior.held | np.isin(own, named)).all() and (v in named or prior.noise.tail > 0)
            for own, v, prior in self.blocks
        )

    def log_density(self, parameters: Parameters) -> Array:
        density = super().log_density(parameters) + log_laws(self.laws, parameters)
        if "v" in self.laws:  # in place of the blocks' 1/v
            density += np.log(vectors(parameters, "v")).sum(axis=1)
        return density

    def log_restriction(self) -> tuple[float, float]:
        """What a law that weighs a uniform prior lacks of a proper density, and its error."""
        total = variance = 0.0
        for name in self.laws.keys() & self.regions.keys() - {"threshold"}:
            region, shape = self.regions[name], self.layout.variables[name].shape
            mass = max(inside(region, self.laws[name].typical(shape)).mean(), 1 / TYPICAL)
            density = log_uniform(np.zeros(shape)) if region.sign else -np.log(np.ptp(region[1:3]))
            if name == "frequency" and shape:
                density = shape[0] * density + region.ordered * lgamma(shape[0] + 1)
            if region.lags:
                density = -subsets.log_volume(region.lags)[0]
            total, variance = total - density - np.log(mass), variance + (1 / mass - 1) / TYPICAL
        return float(total), variance**0.5

    def _draw_law(self, name: str, size: int, rng: np.random.Generator) -> Array:
        law, shape = self.laws[name], self.layout.variables[name].shape
        kept = np.zeros((0, *shape))
        for _ in range(200):
            tried = law.draw((max(size, 10_000), *shape), rng)
            if name in self.regions:
                tried = tried[inside(self.regions[name], tried)]
            if name in ("v", "nu", "timescale"):  # a far tail of the law may be negative
                tried = tried[(tried.reshape(len(tried), -1) > 0).all(axis=1)]
            if len(kept := np.concatenate([kept, tried])) >= size:
                return kept[:size]
        raise ValueError(f"too little of the prior for {name!r} is allowed for it to be drawn from")

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        if not self.proper:
            raise ValueError(
                "the prior is improper, so it has no draws; give every variable a proper one"
            )
        found = {name: self._draw_law(name, size, rng) for name in self.laws if name != "threshold"}
        if self.without_laws is not None and self.without_laws.proper:
            return self.without_laws.draw(size, rng) | found
        blank = self.layout.unpack(np.zeros((size, len(self.layout.labels))))
        packed = self.layout.pack(blank | self.draw_state(size, rng) | found)
        for own, v, prior in self.blocks:
            if "v" not in self.laws:
                packed[:, v] = prior.noise.draw(size, rng)
            if not (held := prior.held).any():
                continue
            rows = prior.pseudo_data[held]  # each is given those after it
            target = rows[:, -1] + rng.standard_normal((size, len(rows)))
            target -= packed[:, own[~held]] @ rows[:, :-1][:, ~held].T
            packed[:, own[held]] = np.linalg.solve(rows[:, :-1][:, held], target.T).T
        return self.layout.unpack(packed)
