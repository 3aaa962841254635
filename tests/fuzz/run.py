"""Runs libFuzzer's targets, from generated seeds, and prints a table.

    cmake --preset fuzz && cmake --build build-fuzz --target fuzzers
    python3 tests/fuzz/run.py SECONDS [TARGET...]

It also needs build/, with the tests. An input that fails is left in build-fuzz/findings.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import ROOT, SEEDS

BUILD = ROOT / "build-fuzz"
# Sizes within the limits may be gigabytes. Such requests fail here, as they might anywhere.
SANITIZER = "allocator_may_return_null=1:max_allocation_size_mb=256"


def fuzz(name, seconds):
    (BUILD / "findings").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        (corpus := Path(scratch) / "corpus").mkdir()
        for number, seed in enumerate(SEEDS[name](Path(scratch))):
            (corpus / str(number)).write_bytes(seed)
        flags = [f"-max_total_time={seconds}", "-timeout=30", "-seed=1", "-max_len=32768"]
        flags += [f"-artifact_prefix={BUILD}/findings/{name}-", "-malloc_limit_mb=8192"]
        result = subprocess.run(
            [BUILD / f"tests/fuzz/fuzz_{name}", *flags, corpus],
            cwd=scratch,
            env={**os.environ, "ASAN_OPTIONS": SANITIZER},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", result.stderr)
    if result.returncode or not done:
        report = [line for line in result.stderr.splitlines() if not line.startswith("#")]
        print(f"{name} failed:", *report[-60:], sep="\n", flush=True)
        return False
    print(f"| `{name}` | {seconds} | {int(done[1]):,} | {done[2]} |", flush=True)
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=int)
    parser.add_argument("targets", nargs="*")
    options = parser.parse_args()
    names = options.targets or sorted(path.stem for path in Path(__file__).parent.glob("*.c"))
    print("| target | seconds | inputs | edges |")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(not all([*pool.map(lambda name: fuzz(name, options.seconds), names)]))
