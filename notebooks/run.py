"""Rerun the notebooks, with real sampling. Fails on an error, or on outputs unfit to commit."""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from traitlets.config import Config

FOLDER = Path(__file__).resolve().parent
MOST_BYTES = 500_000
# A warning prints its file's name, which would put this machine's folders in the notebook.
LOCAL = (f"{FOLDER.parent}/", "site-packages", "ipykernel_")


def rerun(path: Path, write: bool, scratch: str) -> str | None:
    """What is wrong with the notebook, if anything. A notebook that fails is never written."""
    notebook = nbformat.read(path, as_version=4)
    # Socket files, where there are any, since a kernel on TCP warns that it is unencrypted.
    sockets = {} if sys.platform == "win32" else {"transport": "ipc", "ip": f"{scratch}/kernel"}
    client = NotebookClient(
        notebook,
        config=Config(KernelManager=sockets),
        timeout=600,
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,
        resources={"metadata": {"path": FOLDER}},
    )
    try:
        client.execute()
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        return str(error)
    for number, cell in enumerate(notebook.cells, start=1):
        for output in cell.get("outputs", []):
            text = output.get("text") or output.get("data", {}).get("text/plain", "")
            if write and any(part in text for part in LOCAL):
                return f"cell {number} prints a local path:\n{text}"
    content = (nbformat.writes(notebook) + "\n").encode()
    if (size := max(len(content), 0 if write else path.stat().st_size)) > MOST_BYTES:
        return f"it holds {size:,} bytes, over the limit of {MOST_BYTES:,}"
    if write:
        path.write_bytes(content)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of file names, such as 01 or tour")
    parser.add_argument("--write", action="store_true", help="save the new outputs")
    options, paths = parser.parse_args(), sorted(FOLDER.glob("*.ipynb"))
    names = [Path(name).name for name in options.names]
    for name in names:
        if not any(name in path.name for path in paths):
            parser.error(f"no notebook matches {name!r}: {', '.join(p.stem for p in paths)}")
    failed = False
    for path in paths:
        if not names or any(name in path.name for name in names):
            start = time.perf_counter()
            with TemporaryDirectory() as scratch:
                fault = rerun(path, options.write, scratch)
            verdict = "ok" if fault is None else f"FAILED: {fault}"
            print(f"{path.name} ({time.perf_counter() - start:.0f} s) {verdict}", flush=True)
            failed |= fault is not None
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
