"""Whenever a run is killed, its state opens, and the next run goes on exactly from it."""

import os
import random
import signal
import subprocess
import time

import numpy as np
from commands import MPIEXEC, SHARDLINE, dump, kill_switch, read_state, shardline, wait_until

JOB = ["--global-batch", 4, "--fields", "label", "--epoch-length", 10**9, "--workers", 1]


def check_resuming(shards, state, scratch):
    saved = read_state(state)
    assert saved["position"] == 4 * saved["steps"]
    rows = dump(shards, scratch / "dump", *JOB, "--state", state, "--steps", 3)
    order = ["order", "--samples", 26, "--batch", 26, "--epoch"]  # each pass is a plain epoch's
    first, skipped = divmod(saved["position"], 26)
    ids = "".join(shardline(*order, first + i).stdout for i in range(2)).split()
    assert list(rows["id"]) == [*map(int, ids[skipped : skipped + 12])]
    assert np.array_equal(rows["step"], saved["steps"] + np.arange(12) // 4)
    assert os.listdir(state.parent) == [state.name]


def test_100_kills_at_random_moments(shards, tmp_path):
    chance = random.Random(6)
    state = tmp_path / "states/state"
    state.parent.mkdir()
    shardline("run", shards, *JOB, "--state", state, "--steps", 1)
    job = [SHARDLINE, "run", shards, *JOB, "--state", state, "--save-every", 3]
    noting = ["sh", "-c", f'echo $$ >>"{tmp_path}/pids" && exec "$@"', "sh"]
    for run in range(100):
        (tmp_path / "pids").write_text("")
        before = read_state(state)
        launcher = [MPIEXEC, "-np", 2, *noting] if run % 20 == 0 else []
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        env = {**os.environ, "TMPDIR": str(tmp_path)}  # for what MPI leaves
        with subprocess.Popen(
            [str(word) for word in [*launcher, *job]], env=env, **quiet
        ) as process:
            try:
                if run % 10 != 5:  # those die as they start
                    wait_until(lambda before=before: read_state(state) != before)
                time.sleep(chance.uniform(0, 0.03))
                victims = (tmp_path / "pids").read_text().split() or [process.pid]
                os.kill(int(chance.choice(victims)), signal.SIGKILL)
                assert process.wait(60) != 0
            finally:
                process.terminate()
        assert read_state(state)["steps"] >= before["steps"]
        check_resuming(shards, state, tmp_path)


def test_a_kill_at_each_point_of_a_save(shards, tmp_path):
    state = tmp_path / "states/state"
    state.parent.mkdir()
    job = ["run", shards, *JOB, "--state", state, "--save-every", 2, "--steps"]
    shardline(*job, 1)
    for point in range(1, 8):
        shardline(*job, 50, env=kill_switch("/states", point), status=-signal.SIGKILL)
        check_resuming(shards, state, tmp_path)
