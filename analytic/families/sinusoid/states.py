"""A *state* is all but the coefficients: the frequencies in use, the noise's memory, and v.

Its coordinates u range over all the reals: the logit of each frequency's place in its range; atanh
of the partial autocorrelations, or the log of a timescale; and the log variance of a typical step.
"""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma

import numpy as np
from scipy.special import expit, log_expit, logit, logsumexp

from tszoo.analytic.data.arguments import Array, Parameters
from tszoo.analytic.data.layout import Variable, count, vectors
from tszoo.analytic.families.sinusoid.design import Waves
from tszoo.analytic.gaussian.laws import STATIONARY, Laws, Region, between, log_laws
from tszoo.analytic.process import theory
from tszoo.analytic.process.levinson import from_pacf, to_pacf

TIMESCALE_SD = 2.5
"""Of its logarithm. It then spans nearly white noise, and a memory of hundreds of steps."""


@dataclass(frozen=True, eq=False)
class States:
    """Their prior, but for that of v. Each of the `counts` of waves is as likely as another.

    At uneven times, red noise has a `timescale`, whose median is the one given, in place of φ.
    """

    waves: Waves
    counts: tuple[int, ...]
    order: int
    timescale: float | None
    laws: Laws

    @property
    def variables(self) -> list[Variable | None]:
        room = self.waves.room
        cycles = {"cycle": range(1, room + 1)} if room > 1 or len(self.counts) > 1 else {}
        phi = Variable("phi", {"lag": range(1, self.order + 1)})
        return [
            Variable("waves", discrete=True) if len(self.counts) > 1 else None,
            Variable("frequency", cycles) if self.waves.range else None,
            Variable("timescale") if self.timescale else phi,
            Variable("v"),
        ]

    @property
    def regions(self) -> dict[str, Region]:
        found = {"phi": STATIONARY} if self.order and not self.timescale else {}
        if own := self.waves.range:
            ordered = len(self.counts) == 1
            found["frequency"] = between(own.lower, own.upper)._replace(ordered=ordered)
        return found

    def __str__(self) -> str:
        parts = [f"waves uniform on {list(self.counts)}"] * (len(self.counts) > 1)
        if self.waves.range:
            parts.append(f"{self.waves.range}" + ", in order" * (self.waves.room > 1))
        if self.timescale and "timescale" not in self.laws:
            parts.append(f"log(timescale) ~ N(log({self.timescale:.4g}), {TIMESCALE_SD}²)")
        return "; ".join(parts + ["phi uniform where stationary"] * ("phi" in self.regions))

    def unknown(self, waves: int) -> int:
        """How many frequencies are in the state."""
        return waves if self.waves.range else 0

    def named(self, u: Array, waves: int) -> Parameters:
        """Its `frequency` has a column for each in use."""
        k, found = self.unknown(waves), {"v": np.exp(u[:, -1])}
        if own := self.waves.range:
            found["frequency"] = own.lower + own.width * expit(u[:, :k])
        if self.timescale:
            found["timescale"] = np.exp(u[:, k])
            found["v"] /= -np.expm1(-2 * self.timescale / found["timescale"])
        elif self.order:
            found["phi"] = from_pacf(np.tanh(u[:, k:-1]))
        return found

    def logits(self, frequency: Array) -> Array:
        own = self.waves.unknown
        return logit((frequency - own.lower) / own.width)

    def locate(self, state: Parameters, waves: int) -> Array:
        memory, v = np.arctanh(to_pacf(vectors(state, "phi"))), state["v"]
        if self.timescale:
            memory = np.log(state["timescale"])
            v = v * -np.expm1(-2 * self.timescale / state["timescale"])
        own = vectors(state, "frequency")[:, : self.unknown(waves)]
        return np.c_[self.logits(own) if own.size else own, memory, np.log(v)]

    def log_slopes(self, logits: Array) -> Array:
        """Of each frequency by its coordinate."""
        width = self.waves.range.width if self.waves.range else 1
        return np.log(width) + log_expit(logits) + log_expit(-logits)

    def log_jacobian(self, u: Array, state: Parameters, waves: int) -> Array:
        k = self.unknown(waves)
        found = self.log_slopes(u[:, :k]).sum(axis=1) + np.log(state["v"])
        if self.timescale:
            return found + u[:, k]
        pacf = np.tanh(memory := u[:, k:-1])
        found += (np.log(4) + log_expit(2 * memory) + log_expit(-2 * memory)).sum(axis=1)
        return found + theory.log_uniform(pacf) - theory.log_uniform(0 * pacf)

    def log_frequency(self, frequency: Array) -> Array:
        """The prior of each, as if it were alone. Laws that differ by wave are averaged."""
        own = self.waves.unknown
        found = own.log_weight(frequency) - np.log(own.width)
        if (law := self.laws.get("frequency")) and frequency.size:
            size = int(np.prod(law.shape))
            each = law.log_density(np.repeat(frequency.reshape(-1, 1), size, axis=1))
            found += logsumexp(each, axis=1, b=1 / size).reshape(frequency.shape)
        return found

    def log_default(self, state: Parameters) -> Array:
        """Those parts of the prior that are not uniform, and are not laws."""
        found = np.zeros(count(state))
        if own := self.waves.range:
            found += own.log_weight(vectors(state, "frequency")).sum(axis=1)
        if self.timescale and "timescale" not in self.laws:
            z = np.log(state["timescale"] / self.timescale) / TIMESCALE_SD
            found -= z**2 / 2 + np.log(np.sqrt(2 * np.pi) * TIMESCALE_SD * state["timescale"])
        return found

    def log_prior(self, state: Parameters, waves: int) -> Array:
        """Given the number of waves. A law that weighs a uniform prior is left unnormalised."""
        rest = {name: values for name, values in state.items() if name != "frequency"}
        found = self.log_default(rest) + log_laws(self.laws, rest)
        if "phi" in state:
            found += theory.log_uniform(np.zeros(self.order))
        if not (own := self.waves.range):
            return found
        frequency, law = state["frequency"], self.laws.get("frequency")
        found += np.where((np.diff(frequency) > 0).all(axis=1), lgamma(waves + 1), -np.inf)
        if law and law.shape and waves == self.waves.room:
            return found + law.log_density(frequency).sum(axis=1) - waves * np.log(own.width)
        found += (self.waves.room - waves) * self._log_mass
        return found + self.log_frequency(frequency).sum(axis=1)

    @cached_property
    def _log_mass(self) -> float:
        """Of `log_frequency`, which is what a frequency that is not in use integrates to."""
        if not (law := self.laws.get("frequency")) or not (own := self.waves.range):
            return 0.0
        inside = (own.lower <= law.typical()) & (law.typical() <= own.upper)
        return float(np.log(inside.mean() / own.width))

    def log_spare(self, frequency: Array) -> Array:
        """The density of what `spare` draws."""
        each = self.log_frequency(frequency) - self._log_mass
        return each.sum(axis=1) + lgamma(frequency.shape[1] + 1)

    def spare(self, size: int, number: int, rng: np.random.Generator) -> Array:
        """Some frequencies from the prior, in order."""
        own = self.waves.unknown
        if not (law := self.laws.get("frequency")):
            return np.sort(own.draw((size, number), rng))
        kept = np.zeros(0)
        while len(kept) < size * number:
            tried = law.draw((20_000, *law.shape), rng)
            kept = np.r_[kept, tried[(own.lower <= tried) & (tried <= own.upper)]]
        return np.sort(kept[: size * number].reshape(size, number))

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        found, room = {}, self.waves.room
        waves = rng.choice(self.counts, size)
        if own := self.waves.range:
            frequency, spare = own.draw((size, room), rng), np.arange(room) >= waves[:, None]
            frequency = np.take_along_axis(frequency, np.lexsort([frequency, spare]), axis=1)
            found["frequency"] = frequency if room > 1 or len(self.counts) > 1 else frequency[:, 0]
        if self.timescale:
            found["timescale"] = rng.lognormal(np.log(self.timescale), TIMESCALE_SD, size)
        elif self.order:
            found["phi"] = theory.draw_uniform(self.order, size, rng)
        return found | ({"waves": waves} if len(self.counts) > 1 else {})
