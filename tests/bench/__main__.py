"""`make bench`, or `python -m tests.bench NAME...` for some of it."""

import importlib
import sys

BENCHMARKS = (
    *("efficiency", "live", "scaling", "split", "faces", "gallery", "battery"),
    *("plugins", "imitation", "actions", "motion", "client", "console", "interfaces"),
)

for name in sys.argv[1:] or BENCHMARKS:
    importlib.import_module(f"tests.bench.{name}").main()
