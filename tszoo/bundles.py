"""Saved results that hold several fits or several series.

A NetCDF group for each of thousands would be slow. So the file has two variables of bytes: JSON,
and the arrays that it points to, end to end. It has no pickle, and is sealed as a fit's is.
"""

import json
import os
from typing import Any

import numpy as np
import xarray as xr

from tszoo import storage
from tszoo.analytic.data.arguments import Array
from tszoo.analytic.data.dataset import Data
from tszoo.sealing import write_sealed

type Packed = dict[str, Any]
"""Containers of numbers, text, arrays, models and data. Its "kind" says what it stands for."""

KIND = "tszoo_bundle"


def write(path: str | os.PathLike[str], packed: Packed) -> None:
    target, arrays = storage.writable(path), bytearray()

    def encode(value: Any) -> Any:
        if isinstance(value, Data):
            return {"type": "Data", "parts": storage.describe_data(value)}
        if not isinstance(value, np.ndarray):
            return storage.encode(value)
        about = {"type": "Array", "at": len(arrays), "dtype": value.dtype.str, "shape": value.shape}
        arrays.extend(value.tobytes() + bytes(-value.nbytes % 8))
        return about

    text = json.dumps(packed, default=encode).encode()
    variables = {"json": np.frombuffer(text, np.uint8), "arrays": np.frombuffer(arrays, np.uint8)}
    attributes = {"tszoo_format": storage.FORMAT, KIND: packed["kind"]}
    content = xr.Dataset(
        {n: (f"{n} byte", each) for n, each in variables.items()}, attrs=attributes
    )
    try:
        read(content)
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"cannot save this, since it would not load again: {error!r}") from None
    write_sealed(target, content.to_netcdf(engine="h5netcdf"))


def read(content: xr.Dataset) -> Packed:
    arrays = content["arrays"].values

    def array(at: int, dtype: str, shape: list[int]) -> Array:
        return np.frombuffer(arrays, dtype, int(np.prod(shape)), at).reshape(shape)

    def decode(found: dict[str, Any]) -> Any:
        match found:
            case {"type": "Data", "parts": parts}:
                return storage.rebuild_data(*parts)
            case {"type": "Array", **about}:
                return array(**about)
        return storage.decode(found)

    return json.loads(content["json"].values.tobytes(), object_hook=decode)
