"""shl_abort, towards a launcher that is slow to read, or never does."""

import os
import select
import socket
import subprocess
from contextlib import contextmanager

import pytest
from commands import BUILD


def socket_pair():
    return [end.detach() for end in socket.socketpair()]


@contextmanager
def aborting(connect, folder):
    """A program that has said its last words, and the stream in which they lie unread."""
    ours, theirs = connect()
    alone = {**os.environ, "TMPDIR": str(folder), "OMPI_MCA_ess_singleton_isolated": "1"}
    command = [BUILD / "bin/example_train", "missing"]
    with open(ours) as errors, subprocess.Popen(command, stderr=theirs, env=alone) as process:
        os.close(theirs)
        try:
            assert select.select([errors], [], [], 120)[0]
            yield process, errors
        finally:
            process.kill()


@pytest.mark.parametrize("connect", [os.pipe, socket_pair])
def test_the_job_lasts_until_its_error_is_read(connect, tmp_path):
    with aborting(connect, tmp_path) as (process, errors):
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2)
        assert any("missing: No such file" in line for line in errors)
        assert process.wait(120) == 1


def test_the_job_ends_though_nobody_reads(tmp_path):
    with aborting(os.pipe, tmp_path) as (process, _):
        assert process.wait(120) == 1
