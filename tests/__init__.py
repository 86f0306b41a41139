import sys
from pathlib import Path

# The tests and benchmarks import this checkout's Python client.
sys.path.insert(0, str(Path(__file__).parent.parent / "protocol/python"))
