"""`make bench`, or `python -m tests.bench NAME...` for some of it."""

import sys

from . import actions, battery, client, efficiency, faces, gallery, imitation, plugins, split

BENCHMARKS = {
    "actions": actions.main,
    "battery": battery.main,
    "client": client.main,
    "efficiency": efficiency.main,
    "faces": faces.main,
    "imitation": imitation.main,
    "plugins": plugins.main,
    "split": split.main,
    "gallery": gallery.main,
}

for name in sys.argv[1:] or BENCHMARKS:
    BENCHMARKS[name]()
