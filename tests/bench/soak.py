"""Streams on four ranks for a long time, and prints each rank's memory and descriptors.

    soak.py PHOTOS [MINUTES]

PHOTOS has class folders of JPEGs. Each is also packed turned, as a PNG and as a WebP.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from commands import MPIEXEC, SHARDLINE, read_state, shardline


def make_shards(photos, folder):
    exif = Image.Exif()
    exif[0x112] = 6
    for number, path in enumerate(sorted(photos.glob("*/*"))[:200]):
        (target := folder / "pictures" / path.parent.name).mkdir(parents=True, exist_ok=True)
        (target / f"{number}.jpg").symlink_to(path.resolve())
        picture = Image.open(path).convert("RGB")
        picture.save(target / f"{number}-turned.jpg", exif=exif)
        picture.save(target / f"{number}.{'png' if number % 2 else 'webp'}")
    shardline("pack", folder / "pictures", folder / "shards", "--shard-size", "2M")


def measure(pid):
    """Resident MiB of the read-ahead's buffer, the largest writable mapping, and of the rest."""
    pattern = r"^\S+ .(.).*\nSize: +(\d+) kB\n(?:.*\n)*?Rss: +(\d+)"
    found = re.findall(pattern, Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
    mappings = sorted((mode == "w", int(size), int(kib) / 1024) for mode, size, kib in found)
    *rest, buffer = [resident for _, _, resident in mappings]
    assert mappings[-1][1] >= 255 << 10
    return buffer, sum(rest), len(os.listdir(f"/proc/{pid}/fd"))


def soak(folder, minutes):
    noting = ["sh", "-c", f'echo $$ >>"{folder}/pids" && exec "$@"', "sh"]
    job = ["run", folder / "shards", "--image", "train", "--batch", 8, "--epochs", 10**9]
    job += ["--step-ms", 100, "--state", folder / "state", "--save-every", 100]
    job += ["--reads", 4]  # read ahead, though the files are cached
    command = [str(word) for word in (MPIEXEC, "-np", 4, *noting, SHARDLINE, *job)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        start = time.monotonic()
        print("| minute | epochs | MiB read ahead into | other resident MiB | descriptors |")
        for sixth in range(1, 7):
            time.sleep(start + 10 * minutes * sixth - time.monotonic())
            pids = (folder / "pids").read_text().split()
            columns = zip(*map(measure, pids), strict=True)
            cells = [f"{minutes * sixth / 6:g}", str(read_state(folder / "state")["epoch"])]
            cells += [", ".join(f"{round(value, 1):g}" for value in ranks) for ranks in columns]
            print("|", " | ".join(cells), "|", flush=True)
        os.kill(int(pids[0]), signal.SIGUSR1)
        assert process.wait(60) == 75


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make_shards(Path(sys.argv[1]), Path(scratch))
        soak(Path(scratch), float(sys.argv[2]) if len(sys.argv) > 2 else 30)
