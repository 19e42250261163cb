"""Files that are written whole or not at all, and that show any damage.

A file ends with a mark and the SHA-256 of all before it, which NetCDF readers ignore. HDF5's own
checksums pass a block of zeros, and it can crash on damaged metadata or on a failed write. So it
only ever works in memory, on bytes that have been checked.
"""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

MARK = b"tszoo sha256:"
_SEAL = len(MARK) + 32


def write_sealed(target: Path, content: memoryview) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, "fit.nc")
        with draft.open("wb") as file:
            file.writelines([content, MARK, hashlib.sha256(content).digest()])
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)


def is_sealed(path: Path, content: bytes) -> bool:
    """False if there is no seal. Raises if there is one, and it does not match."""
    if content[-_SEAL:-32] != MARK:
        return False
    if hashlib.sha256(memoryview(content)[:-_SEAL]).digest() != content[-32:]:
        raise ValueError(f"{path} is damaged: its contents do not match their checksum")
    return True
