"""Run every benchmark on the Airflow of this environment, and print one Markdown table."""

import subprocess
import sys
from pathlib import Path

print("| work | lineproof | beside | ratio | target |\n|---|---|---|---|---|", flush=True)
for script in sorted(Path(__file__).parent.glob("bench_*.py")):
    subprocess.run([sys.executable, script], check=True)
