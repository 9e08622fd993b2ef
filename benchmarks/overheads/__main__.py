"""The core-seconds that each stage of a run spends on imports, compilation and work.

./run python benchmarks/overheads --cores all [OTHER ARGUMENTS OF SNAKEMAKE]

Set XDG_CACHE_HOME to an empty folder for a machine on which nothing is compiled yet.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

with tempfile.NamedTemporaryFile("r", encoding="utf-8") as notes:
    sampled = {"PYTHONPATH": str(Path(__file__).resolve().parent), "LAE21_OVERHEADS": notes.name}
    subprocess.run(["snakemake", *sys.argv[1:]], env=os.environ | sampled, check=True)
    totals = defaultdict(Counter)
    for stage, seconds in map(json.loads, notes):
        totals[stage].update(jobs=1, **seconds)
totals["all"] = sum(totals.values(), Counter())

print("| Stage | Jobs | Imports, s | Compilation, s | Work, s | Share of the first two |")
print("|---" * 6 + "|")
for stage, total in totals.items():
    cells = [total[name] for name in ("jobs", "imports", "compilation", "work")]
    share = sum(cells[1:3]) / (sum(cells[1:]) or 1)
    print("|", " | ".join([stage, *(f"{cell:.0f}" for cell in cells), f"{share:.0%}"]), "|")
