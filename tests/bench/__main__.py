"""`make bench`, or `python -m tests.bench NAME...` for some of it."""

import sys

from . import efficiency, faces, gallery, plugins, split

BENCHMARKS = {
    "efficiency": efficiency.main,
    "faces": faces.main,
    "plugins": plugins.main,
    "split": split.main,
    "gallery": gallery.main,
}

for name in sys.argv[1:] or BENCHMARKS:
    BENCHMARKS[name]()
