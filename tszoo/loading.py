"""Open whatever was saved."""

import os
from typing import Any

from tszoo import bundles, storage
from tszoo.fits import fit_class, unpacked
from tszoo.many import ManyFits


def load(path: str | os.PathLike[str], **functions: Any) -> Any:
    """Open a saved fit, or the result of `tz.average` or `tz.fit_many`.

    To forecast a TAR that has a partition, pass `partition=` again.
    """
    tree = storage.opened(path)
    if bundles.KIND not in tree.attrs:
        bound, idata, record = storage.read(path, tree, functions)
        return fit_class(bound)(bound, idata, **record)
    packed = bundles.read(tree.to_dataset())
    return ManyFits.unpacked(packed) if packed["kind"] == "many" else unpacked(packed)
