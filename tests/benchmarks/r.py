"""Run a peer in R."""

import shutil
import subprocess
import tempfile
from pathlib import Path

RSCRIPT = shutil.which("Rscript")


def run_r(code, numbers, n):
    """Give the script a binary file of `numbers`, and n; return the numbers printed."""
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "peer.R"), Path(folder, "numbers")
        script.write_text(code)
        numbers.tofile(data)
        output = subprocess.run(
            [RSCRIPT, script, data, str(n)], capture_output=True, check=True
        ).stdout
    return map(float, output.split())
