"""A look past the default range of frequencies, for a wave whose alias would be found inside it."""

import numpy as np

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.families.sinusoid.design import Design
from tszoo.analytic.families.sinusoid.fourier import OVERSAMPLING, Lattice
from tszoo.analytic.gaussian.factor import Factor
from tszoo.analytic.process.waves import wave_angles

FURTHER = 20
"""How many times as far it looks."""
CLEARLY = 8
"""In log-likelihood. By chance, the wider range beats the narrower by so much under once in 100."""
MOST_FREQUENCIES, CANDIDATES = 2**19, 6


def _wave(frequency: float, t: Array) -> list[Array]:
    (angles,) = wave_angles([frequency], t)
    return [np.cos(angles), np.sin(angles)]


def reach(design: Design, upper: float, highest: float, waves: int) -> float:
    """`upper`, or more if one of the strongest few waves is faster. None is above the `highest`.

    A long series is judged by its first part.
    """
    top = min(FURTHER * upper, highest)
    rows = design.t - design.t[0] < MOST_FREQUENCIES / (OVERSAMPLING * top)
    t, y, columns = design.t[rows], design.y[rows], [own[rows] for own in design.others]
    waves = min(waves, (len(t) - len(columns)) // 5)
    if top < 1.1 * upper or waves < 1:
        return upper
    lattice, found = Lattice.of(t, even=False), upper

    def misfit(frequency: float) -> float:
        sse = Factor.of(columns + _wave(frequency, t), y, True).sse
        return len(t) / 2 * float(np.log(sse + 1e-300))

    def best(peaks: Array, power: Array) -> tuple[float, float]:
        centres = lattice.step * peaks[np.argsort(-power[peaks])[:CANDIDATES], None]
        tried = (centres + lattice.step * np.linspace(-0.4, 0.4, 5)).ravel()
        return min(((misfit(each), each) for each in tried), default=(np.inf, 0))

    for _ in range(waves):
        known = np.column_stack([np.ones(len(t)), *columns])
        left = y - known @ np.linalg.lstsq(known, y)[0]
        power = np.abs(lattice.sums(left, 0, int(top / lattice.step)))
        peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
        within, beyond = (
            best(own, power)
            for own in np.split(peaks, [np.searchsorted(peaks, upper / lattice.step)])
        )
        faster = beyond[0] < within[0] - CLEARLY
        found = max(found, min(1.25 * beyond[1], highest)) if faster else found
        columns += _wave((beyond if faster else within)[1], t)
    return found
