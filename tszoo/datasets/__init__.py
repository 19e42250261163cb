"""Bundled series, each with its source."""

from importlib.resources import files
from typing import Any

import pandas as pd

from tszoo.analytic.data.arguments import one_of

_ASTSA = "from David Stoffer's R package astsa 2.5"
_R = "from R's datasets package"
SOURCES = {
    "lynx": f"Canadian lynx trappings, 1821-1934. Campbell and Walker (1977), {_R}.",
    "sunspots": f"Yearly sunspot numbers, 1700-1988, before the 2015 recalibration. Via Tong, "
    f"Non-Linear Time Series, {_R}.",
    "lake_huron": f"Level of Lake Huron in feet, 1875-1972. Via Brockwell and Davis (1991), {_R}.",
    "nile": "Yearly flow of the Nile at Aswan in 10^8 cubic metres, 1871-1970. Cobb (1978), via "
    f"Durbin and Koopman (2001), {_R}.",
    "presidents": "Quarterly Gallup approval of the US president, 1945-1974, with six values "
    f"missing. McNeil (1977), {_R}.",
    "flu": f"Monthly US pneumonia and influenza deaths per 10,000, 1968-1978, {_ASTSA}.",
    "rec_soi": "Monthly fish recruitment and Southern Oscillation Index, 1950-1987. Roy "
    f"Mendelssohn, NOAA Pacific Fisheries Environmental Laboratory, {_ASTSA}.",
    "star": f"Magnitude of a variable star on 600 nights. Whittaker and Robinson (1923), {_ASTSA}.",
    "la_mortality": "Weekly cardiovascular mortality, temperature and particulates in Los Angeles, "
    f"1970-1979. Shumway, Azari and Pawitan (1988), {_ASTSA}.",
    "global_temp": "NOAA's yearly global temperature anomaly in °C, 1880-2014, and carbon emitted "
    "since 1880 in gigatonnes (Boden, Marland and Andres, 2017), from the R package dslabs.",
    "airline": "Monthly international airline passengers in thousands, 1949-1960. Box and Jenkins "
    f"(1976), {_R}.",
    "seatbelts": "Monthly car drivers killed or seriously injured in Great Britain, 1969-1984, the "
    "real price of petrol, the distance driven, and whether seat belts were compulsory. Harvey and "
    f"Durbin (1986), {_R}.",
    "ice_core": "Carbon dioxide in ppm in Antarctic ice, at uneven times over the 800 millennia "
    "before 1950. Two values of one age are averaged. Lüthi and others (2008), from NOAA, via the "
    "R package DAAG.",
    "simulated_ar1": "Simulated: AR(1) with phi 0.7 and unit variance.",
    "simulated_random_walk": "Simulated: a random walk with unit variance.",
    "simulated_ar2": "Simulated: AR(2) with phi (0.5, 0.2) and unit variance, from two zeros.",
    "simulated_sinusoid": "Simulated: 2 cos(0.2 pi t) + sin(0.2 pi t) plus noise of unit variance.",
    "simulated_tar": "Simulated: phi 0.9 when the last value is above 1.5, otherwise -0.3, with "
    "unit variance (exercise 9 of Prado, Ferreira and West's chapter 1).",
}


def names() -> list[str]:
    return list(SOURCES)


def load(name: str) -> Any:
    """A pandas Series, or a DataFrame if there are several columns. `.attrs` has its source."""
    one_of("name", name, names())
    with files(__name__).joinpath(f"{name}.csv").open() as file:
        table = pd.read_csv(file, index_col=0).astype(float)
    if period := {"month": "M", "quarter": "Q"}.get(table.index.name):
        table.index = pd.PeriodIndex(table.index, freq=period)
    data = table.squeeze("columns")
    data.attrs["source"] = SOURCES[name]
    return data
