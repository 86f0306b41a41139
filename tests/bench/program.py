"""Times a command."""

import resource
import subprocess
import time
from pathlib import Path


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(*command: str | Path) -> float:
    """Of the whole process."""
    before = children_cpu_seconds()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return children_cpu_seconds() - before


def family(pid: int) -> list[int]:
    """A running process and all its descendants."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in lists for child in file.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def family_cpu_seconds(pid: int) -> float:
    """To the nanosecond, of the threads that are alive."""
    files = (file for it in family(pid) for file in Path(f"/proc/{it}/task").glob("*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def busy_cores(pid: int, seconds: float) -> float:
    """How many a process and its descendants keep busy over the coming seconds."""
    before = family_cpu_seconds(pid)
    time.sleep(seconds)
    return (family_cpu_seconds(pid) - before) / seconds
