"""Takes examples out of the manual, and runs them as its reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

from .harness import PROGRAM, ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def snippets(page, language, section=None):
    """The code blocks of a page, or of one of its sections."""
    text = (ROOT / page).read_text()
    if section:
        text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def shell(script, folder, **variables):
    path = f"{Path(PROGRAM).parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **{k: str(v) for k, v in variables.items()}}
    options = {"cwd": folder, "env": environment, "text": True, "capture_output": True}
    done = subprocess.run(["bash", "-euc", script], timeout=900, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
