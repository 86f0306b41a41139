"""Times a command."""

import resource
import subprocess
from pathlib import Path


def cpu_seconds(*command: str | Path) -> float:
    """Of the whole process."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return spent() - before
