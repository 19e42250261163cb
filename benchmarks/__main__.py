import argparse
import os
import platform
from importlib.metadata import version

from benchmarks import breadth, forecasts, peers, pooling

PARTS = {
    "peers": peers.run,
    "breadth": breadth.run,
    "large": breadth.large,
    "forecasts": forecasts.accuracy,
    "many": forecasts.many,
    "pooling": pooling.run,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints Markdown tables.")
parser.add_argument("parts", nargs="*", choices=list(PARTS), help="default: all")
parser.add_argument("--only", default="", help="run the jobs whose names hold this text")
arguments = parser.parse_args()

libraries = ", ".join(f"{name} {version(name)}" for name in ("pymc", "nutpie", "statsmodels"))
print(
    f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}"
)
for part in arguments.parts or PARTS:
    print(f"\n## {part}\n")
    PARTS[part](arguments.only)
