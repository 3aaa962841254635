#!/usr/bin/env python3
"""Stops, kills or signals a rank of many jobs with a shared cache, and checks each and its resume.

SHARDLINE_BUILD and SHARDLINE_MPIEXEC choose another build and its launcher.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from disturbances import KINDS, check_one, prepare


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    options, outcomes = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        datasets = prepare(Path(folder))
        for seed in range(options.first_seed, options.first_seed + options.runs):
            kind = KINDS[seed % len(KINDS)]
            with tempfile.TemporaryDirectory() as scratch:
                status, saved = check_one(Path(scratch), datasets, seed, kind)
            print(f"seed {seed}: {kind}, status {status}, {saved} steps saved", file=sys.stderr)
            outcomes[kind, status] += 1
    for (kind, status), count in sorted(outcomes.items()):
        print(f"{kind}: {count} with status {status}")


if __name__ == "__main__":
    main()
