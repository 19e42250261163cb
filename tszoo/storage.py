"""Saved fits: one NetCDF file, with no pickle.

It holds the fit's ArviZ groups, a group `tszoo` with the whole series, its index and x, and
two root attributes: `tszoo_format`, and `tszoo`, JSON that describes the model and the fit.
A checksum follows: see `sealing`.
"""

import io
import json
import os
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pandas.tseries.frequencies import to_offset

from tszoo import priors
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.dataset import Data
from tszoo.analytic.data.regressors import Regressors
from tszoo.analytic.data.series import Series
from tszoo.analytic.data.timeline import Timeline
from tszoo.analytic.data.uneven import Uneven
from tszoo.analytic.families.breaks.prior import SegmentPrior
from tszoo.analytic.families.tar.regimes import RecordedPartition
from tszoo.analytic.gaussian.laws import ByVariable, Gamma, Law
from tszoo.analytic.gaussian.priors import FirstStates, RegimePrior, Trimmed, WavePrior
from tszoo.analytic.gaussian.variance_priors import Jeffreys
from tszoo.analytic.process.transforms import BoxCox, Power
from tszoo.checking import Check
from tszoo.migrations import from_format_1, with_white_noise
from tszoo.models import AR, TAR, Model, Regression, Sinusoid
from tszoo.models.backend import loading_pymc
from tszoo.models.base import Bound
from tszoo.sampling.audit import Probes
from tszoo.sealing import is_sealed, write_sealed
from tszoo.stored_labels import (
    describe_index,
    describe_offset,
    frozen,
    rebuild_index,
    rebuild_offset,
)

FORMAT = 2
RECORD = ("method", "why_exact", "rejected", "route", "probes")
"""What a file keeps of a fit, besides its model, data and draws."""
_CLASSES = (
    *(getattr(priors, name) for name in priors.__all__),
    BoxCox,
    Power,
    ByVariable,
    RecordedPartition,
    FirstStates,
    Gamma,
    Jeffreys,
    RegimePrior,
    SegmentPrior,
    Trimmed,
    WavePrior,
)


def encode(value: Any) -> Any:
    """JSON for what `json` does not know."""
    if isinstance(value, pd.DataFrame):
        return {"type": "DataFrame", **value.to_dict("split")}
    if isinstance(value, pd.Timedelta):
        return {"type": "Timedelta", "value": int(value.asm8.view("i8")), "unit": value.unit}
    if isinstance(value, pd.offsets.BaseOffset):
        return describe_offset(value)
    if isinstance(value, pd.Timestamp):  # an index's name can be anything
        return {"type": "Timestamp", "ts_input": value.isoformat()}
    if isinstance(value, Model):
        return _encode_model(value)
    if is_dataclass(value):
        return {"type": type(value).__name__} | _fields(value)
    return value.item() if isinstance(value, np.generic) else str(value)


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _encode_model(model: Model) -> dict[str, Any]:
    """Refuses a family of the user's own whose options would not come back."""

    def strictly(value: Any) -> Any:
        return (
            encode(value)
            if isinstance(value, (*_CLASSES, Law, Model, np.generic))
            else json.dumps(value)
        )

    options = _fields(model)
    try:
        json.dumps(options, default=strictly)
        if lost := vars(model).keys() - options.keys():
            raise TypeError(f"{min(lost)} is not a field")
    except TypeError as error:
        raise ValueError(
            f"cannot save {type(model).__name__}: its options must be dataclass fields that hold "
            f"numbers, text or tuples ({error})"
        ) from None
    return {"type": "Model", "family": _name(type(model)), "options": options}


def _name(family: type) -> str:
    return f"{family.__module__}.{family.__name__}"


def _family(name: str) -> type[Model]:
    """Among the classes already defined, the latest first: opening a file never imports code."""
    known = Model.__subclasses__()
    for family in known:
        known += family.__subclasses__()
    short = name.rpartition(".")[2]
    found = [each for each in known if _name(each) == name]
    own = [each for each in known if not each.__module__.startswith("tszoo.")]
    found = found or [each for each in own if each.__name__ == short]  # it may have moved
    if not found:
        raise ValueError(f"this is a fit of {name}: define or import that class, and load it again")
    return found[-1]


def decode(found: dict[str, Any]) -> Any:
    if not isinstance(found.get("type"), str):  # a column of x may have that name
        return found
    kind = found.pop("type")
    if kind == "Model":
        return _family(found["family"])(**{k: frozen(v) for k, v in found["options"].items()})
    if kind == "PyMCLaw":
        with loading_pymc():
            from tszoo.models.laws import PyMCLaw
        return PyMCLaw(**{k: frozen(v) for k, v in found.items()})
    classes = [
        *_CLASSES,
        AR,
        TAR,
        Regression,
        Sinusoid,
        Check,
        Probes,
        pd.DataFrame,
        pd.Timedelta,
        pd.Timestamp,
        pd.DateOffset,
    ]
    makers = {c.__name__: c for c in classes} | {"Offset": rebuild_offset, "offset": to_offset}
    return makers[kind](
        **(found if kind == "DataFrame" else {k: frozen(v) for k, v in found.items()})
    )


def _with_plain_labels(group: xr.Dataset) -> xr.Dataset:
    """NetCDF has no periods or zones, which a forecast that was added to the draws may have."""
    group = group.copy()
    for name, index in group.indexes.items():
        if isinstance(index, pd.PeriodIndex) or getattr(index, "tz", None):
            values, about = describe_index(index)
            group[name] = name, values, {"tszoo_labels": json.dumps(about, default=encode)}
    return group


def _with_own_labels(group: xr.Dataset) -> xr.Dataset:
    for name in list(group.coords):
        if about := group[name].attrs.get("tszoo_labels"):
            group[name] = rebuild_index(group[name].values, **json.loads(about, object_hook=decode))
    return group


def describe_data(data: Data) -> tuple[dict[str, Any], dict[str, Array]]:
    """What JSON can hold of them, and their arrays."""
    series, x, (ticks, index) = data.series, data.regressors, describe_index(data.series.index)
    about = {
        "name": series.name,
        "index": index,
        "step": series.timeline.step,
        "late": series.timeline.late,
        "shift": series.timeline.shift,
        "blank": series.blank,
        "uneven": series.uneven,
        "x": x and {name: value for name, value in _fields(x).items() if name != "values"},
    }
    arrays = {"y": series.values, "index": ticks, "sd": series.sd, "x": data.x}
    return about, {name: each for name, each in arrays.items() if each is not None}


def rebuild_data(about: dict[str, Any], arrays: dict[str, Array]) -> Data:
    index, kind = (
        rebuild_index(arrays["index"], **about["index"]),
        Uneven if about.get("uneven") else Timeline,
    )
    timeline = kind(index, about["step"], about.get("late", 0), about.get("shift", 0))
    series = Series(
        arrays["y"], timeline, about["name"], about.get("blank", 0), sd=arrays.get("sd")
    )
    x = about["x"] and Regressors(arrays["x"], **{k: frozen(v) for k, v in about["x"].items()})
    return Data(series, x)


def writable(path: str | os.PathLike[str]) -> Path:
    if not (target := Path(path).expanduser().resolve()).parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {target.parent}")
    return target


def write(
    path: str | os.PathLike[str],
    bound: Bound,
    idata: xr.DataTree,
    prior: str,
    record: dict[str, Any],
) -> None:
    series, target, (of_data, arrays) = bound.data.series, writable(path), describe_data(bound.data)
    about = {
        "model": bound.model.portable(bound.data),
        "defaults": {
            name: value
            for name, value in _fields(bound.resolved).items()
            if value != getattr(bound.model, name)
        },
        "prior": prior,
        **record,
        **of_data,
    }
    groups = {
        node.path: _with_plain_labels(node.to_dataset(inherit=False)) for node in idata.subtree
    }
    groups["/tszoo"] = xr.Dataset(
        {name: (("step", "column")[: each.ndim], each) for name, each in arrays.items()}
    )
    groups["/"].attrs |= {"tszoo_format": FORMAT, "tszoo": json.dumps(about, default=encode)}
    content = xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf")
    try:
        back = _rebuild(_open(bytes(content)))[1].series
        if not back.index.equals(series.index) or back.calendar != series.calendar:
            raise ValueError("its calendar would change")
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"cannot save this fit, since it would not load again: {error!r}"
        ) from None
    write_sealed(target, content)


def _open(content: bytes) -> xr.DataTree:
    dates = xr.coders.CFDatetimeCoder(time_unit="s")  # nanoseconds end at 1678
    return xr.load_datatree(io.BytesIO(content), engine="h5netcdf", decode_times=dates)


def opened(path: str | os.PathLike[str]) -> xr.DataTree:
    """All that a file holds, if it is whole and its format is known."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}")
    sealed = is_sealed(path, content := path.read_bytes())
    try:
        tree = _open(content)
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise ValueError(
            f"{path} is truncated or damaged, or is not a NetCDF file: {error}"
        ) from None
    if (version := tree.attrs.get("tszoo_format")) is None:
        raise ValueError(f"{path} is not a tszoo fit; ArviZ opens other draws with az.from_netcdf")
    if version not in range(1, FORMAT + 1):
        raise ValueError(
            f"{path} has format {version}, from a newer tszoo; this one reads up to {FORMAT}. "
            "Upgrade tszoo"
        )
    if version > 1 and not sealed:
        raise ValueError(
            f"{path} is damaged or truncated, or was rewritten by another program: it has lost its "
            "checksum. az.from_netcdf opens the draws, unchecked"
        )
    return tree


def read(
    path: str | os.PathLike[str], tree: xr.DataTree, functions: dict[str, Any]
) -> tuple[Bound, xr.DataTree, dict[str, Any]]:
    """`functions` are options of the model that the file could only record."""
    version = tree.attrs.pop("tszoo_format")
    try:
        about, data, idata = _rebuild(tree)
        about = from_format_1(about, data) if version == 1 else about
        about = with_white_noise(about)
        model, record = about["model"], {name: about[name] for name in RECORD}
    except (KeyError, TypeError, json.JSONDecodeError) as error:
        raise ValueError(f"{path} is a damaged tszoo fit: {error!r}") from None
    given = replace(model, **functions)
    if functions and given.portable(data) != model:
        raise ValueError(f"the {', '.join(functions)} given is not the one that this fit used")
    return Bound(given, replace(given, **about["defaults"]), data), idata, record


def _rebuild(tree: xr.DataTree) -> tuple[dict[str, Any], Data, xr.DataTree]:
    about = json.loads(tree.attrs.pop("tszoo"), object_hook=decode)
    groups = {node.path: _with_own_labels(node.to_dataset(inherit=False)) for node in tree.subtree}
    arrays = {str(name): each.values for name, each in groups.pop("/tszoo").items()}
    return about, rebuild_data(about, arrays), xr.DataTree.from_dict(groups)
