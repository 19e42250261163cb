"""Indexes, zones and pandas offsets as numbers and JSON, and back."""

import datetime as dt
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from dateutil import relativedelta, tz

from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.calendars import ticks


def describe_offset(offset: Any) -> dict[str, Any]:
    """By its class and options, since a string such as "C" does not say which days it has."""
    options = dict(offset.kwds)
    if calendar := options.pop("calendar", None):
        options["holidays"] = list(map(str, calendar.holidays))
        if (np.busdaycalendar(offset.weekmask).weekmask != calendar.weekmask).any():
            options["weekmask"] = calendar.weekmask.tolist()
    options |= {
        name: [time.strftime("%H:%M") for time in options[name]]
        for name in ("start", "end")
        if name in options
    }
    if "offset" in options:
        options["offset"] = pd.Timedelta(options["offset"])
    if isinstance(day := options.get("weekday"), relativedelta.weekday):
        options["weekday"] = day.weekday, day.n
    about = {"type": "Offset", "kind": type(offset).__name__, "n": offset.n}
    return about | {"normalize": offset.normalize} | options


def rebuild_offset(kind: str, **options: Any) -> Any:
    if kind not in pd.offsets.__all__:
        raise KeyError(kind)
    if isinstance(options.get("weekday"), tuple):
        options["weekday"] = relativedelta.weekday(*options["weekday"])
    return getattr(pd.offsets, kind)(**options)


def _describe_zone(zone: dt.tzinfo) -> Any:
    """A name that pandas knows; or for a fixed offset its library, seconds and name."""
    if isinstance(zone, dt.timezone | tz.tzutc | tz.tzoffset):
        return type(zone).__name__, zone.utcoffset(None).total_seconds(), zone.tzname(None)
    if isinstance(zone, tz.tzlocal):
        return "tzlocal()"
    if isinstance(zone, ZoneInfo):
        return "ZoneInfo", 0, zone.key
    name = pd._libs.tslibs.timezones.get_timezone(zone)
    if isinstance(name, str):
        return name
    if (fixed := zone.utcoffset(None)) is not None:
        return "timezone", fixed.total_seconds(), str(zone)
    raise ValueError(
        f"cannot save the time zone {zone!r}; convert y to a named one with tz_convert"
    )


def _rebuild_zone(about: Any) -> Any:
    if isinstance(about, str):
        return about
    kind, seconds, name = about
    fixed = dt.timezone(offset := dt.timedelta(seconds=seconds))
    if kind == "timezone":
        return fixed if name == fixed.tzname(None) else dt.timezone(offset, name)
    return (
        ZoneInfo(name)
        if kind == "ZoneInfo"
        else tz.UTC
        if kind == "tzutc"
        else tz.tzoffset(name, offset)
    )


def describe_index(index: pd.Index) -> tuple[Array, dict[str, Any]]:
    about = {"name": index.name, "dtype": str(index.dtype), "zone": None, "freq": None}
    if isinstance(index, pd.DatetimeIndex):
        about |= {
            "dtype": f"datetime64[{index.unit}]",
            "zone": index.tz and _describe_zone(index.tz),
        }
    if index.dtype.kind in "mM":
        about["freq"] = index.freq
    return ticks(index), about


def rebuild_index(values: Array, name: Any, dtype: str, zone: Any, freq: Any) -> pd.Index:
    name = frozen(name)
    if dtype.startswith("period"):
        return pd.PeriodIndex.from_ordinals(values, freq=pd.PeriodDtype(dtype).freq, name=name)
    index = pd.Index(values.view(dtype), name=name)
    index = index.tz_localize("UTC").tz_convert(_rebuild_zone(zone)) if zone else index
    try:
        return index if freq is None else type(index)(index, freq=freq)
    except ValueError:  # pandas rejects some of its own, as of days whose midnight never came
        return index


def frozen(value: Any) -> Any:
    """JSON's lists as the tuples that they were."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value
