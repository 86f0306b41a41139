"""The release build, and the media to time it on."""

import os
import resource
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ.get("ATTUNE_PROGRAM", str(ROOT / "target/release/attune"))
DATA = ROOT.parent / "shared/data"


def attune(*arguments: str | Path) -> str:
    return subprocess.run(
        [PROGRAM, *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def cpu_seconds(*command: str | Path) -> float:
    """Of the whole process."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return spent() - before
