"""A short form of benchmarks/chaos.py, with each kind of fault once."""

import subprocess
import sys
from pathlib import Path

from servers import program


def test_nothing_is_lost_in_a_minute_of_faults(model_path, tmp_path):
    program("mosquitto"), program("mediamtx")
    script = Path(__file__).parents[1] / "benchmarks/chaos.py"
    options = ["--cameras", "2", "--minutes", "1", "--faults", "8", "--dir", tmp_path]
    result = subprocess.run([sys.executable, script, model_path, *options], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
