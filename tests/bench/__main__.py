"""`make bench`, or `python -m tests.bench NAME...` for some of it."""

import sys

from . import efficiency

BENCHMARKS = {"efficiency": efficiency.main}

for name in sys.argv[1:] or BENCHMARKS:
    BENCHMARKS[name]()
