"""One job with a shared cache, of which a rank is stopped, killed or signalled at random."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress

import h5py
import numpy as np
from commands import (
    MPIEXEC,
    SHARDLINE,
    assert_same_rows,
    dump,
    read_dump,
    read_state,
    shardline,
    wait_until,
)

KINDS = ("stopped for a while", "stopped for good", "killed", "signalled")
FIELDS = ["--field", "x=/x", "--field", "y=/y"]
JOB = ["--global-batch", 12, "--epochs", 3]


def prepare(folder):
    """The data, once without checksums; and what a job on it must deliver."""
    with h5py.File(folder / "a.h5", "w") as file:
        file["x"] = np.random.default_rng(0).integers(0, 256, (240, 20_000), "u1")
        file["y"] = np.arange(240)
    shardline("pack", folder / "a.h5", folder / "shards", *FIELDS, "--shard-size", "1M")
    sources = [folder / "a.h5", *FIELDS], [folder / "shards"]
    return [(data, dump(data[0], folder / "clean", *data[1:], *JOB)) for data in sources]


def sharing(chance, ranks):
    room = int(5e6 / ranks * chance.choice([0.5, 1.4]))
    level = chance.choice(["funneled", "multiple"])
    return ["--shared-cache", room, "--mpi-threads", level, "--read-ahead", "3M"]


def send(process, number):
    with suppress(ProcessLookupError):  # it has finished
        os.kill(process, number)


def disturb(kind, chance, victim, job):
    if kind == "signalled":
        send(victim, signal.SIGUSR1)
    elif kind == "killed":
        send(victim, signal.SIGKILL)
    else:
        send(victim, signal.SIGSTOP)
        try:
            if kind == "stopped for a while":
                time.sleep(chance.uniform(0.1, 1.5))
            else:
                with suppress(subprocess.TimeoutExpired):  # a launcher may wait for it to end
                    job.wait(6)
        finally:
            send(victim, signal.SIGCONT)


def check_one(folder, datasets, seed, kind):
    """Returns the first launch's exit status, and the steps that it has saved."""
    chance = random.Random(seed)
    data, expected = chance.choice(datasets)
    ranks, others = chance.sample([2, 3, 4], 2)
    state = folder / "state"
    common = ["run", *data, *JOB, "--state", state]
    timeout = 3 if kind == "stopped for good" else 60
    first = [*common, *sharing(chance, ranks), "--save-every", 1, "--step-ms", 15]
    first += ["--timeout", timeout, "--dump", folder / "first"]
    noting = ["sh", "-c", 'touch "$0/process-$$" && exec "$@"', folder]
    command = [MPIEXEC, "-np", ranks, *noting, SHARDLINE, *first]
    with subprocess.Popen(
        map(str, command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as job:
        try:
            wait_until(lambda: state.exists() or job.poll() is not None)
            time.sleep(chance.uniform(0, 0.5))
            processes = sorted(int(path.name[8:]) for path in folder.glob("process-*"))
            disturb(kind, chance, chance.choice(processes), job)
            output = job.communicate(timeout=90)[0].decode(errors="replace")
        finally:
            job.terminate()
    assert kind != "stopped for a while" or job.returncode == 0, output
    assert kind != "signalled" or job.returncode in (0, 75), output
    assert "ThreadSanitizer" not in output, output
    saved = read_state(state)["steps"]

    def check(name, chosen):
        wanted = {key: values[chosen] for key, values in expected.items()}
        assert_same_rows(read_dump(folder / name)[0], wanted)

    if job.returncode in (0, 75):
        check("first", expected["step"] < saved)
    shardline(*common, *sharing(chance, others), "--dump", folder / "second", ranks=others)
    if saved <= expected["step"].max():
        check("second", expected["step"] >= saved)
    return job.returncode, saved
