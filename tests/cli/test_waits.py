"""Takes each wait for the GPU, and each event's record, out of the source in turn, and expects a
test on the stand-ins to fail."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from commands import BUILD, MPIEXEC, ROOT, execute

WAIT = re.compile(
    r"(?<!shl_status )(?<!void )\b(cudaStreamWaitEvent|cudaEventRecord|cudaEventQuery|finish_event"
    r"|cuda\w+Synchronize|shl_nvjpeg_await|settle)\("
)
SIMULATED = BUILD / "tests/gpu/simulated"
CUDA = ["tests/test_cuda_standin", "tests/test_loader_on_cuda_standin"]
NVJPEG = ["tests/test_gpu_decoder_on_standins", "tests/gpu/simulated/test_decoding"]
PROGRAMS = {
    "lib/device/cuda.c": CUDA,
    "lib/image/gpu/nvjpeg/*.c": NVJPEG,
    "mpi_launch/nccl/barrier.c": ["tests/test_nccl"],
}

pytestmark = pytest.mark.skipif(
    not all((SIMULATED / name).exists() for name in ("test_decoding", "test_barrier"))
    or not (BUILD / "build.ninja").exists(),
    reason="this build has no nvJPEG, no NCCL or no Ninja",
)


def waits():
    for pattern, programs in PROGRAMS.items():
        for path in sorted(ROOT.glob(pattern)):
            text = path.read_text()
            for call in WAIT.finditer(text):
                line = text.count("\n", 0, call.start()) + 1
                yield pytest.param(path, call, programs, id=f"{path.name}:{line}-{call[1]}")


def compile_as(path, text, folder):
    """Returns the new object, and the one that it replaces."""
    source = folder / path.name
    source.write_text(text)
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(entry for entry in entries if Path(entry["file"]) == path)
    words = shlex.split(entry["command"])
    flags, original = words[: words.index("-o")], words[words.index("-o") + 1]
    execute([*flags, "-w", "-DWITHOUT(...)=0", "-c", source, "-o", folder / "mutant.o"], cwd=BUILD)
    return folder / "mutant.o", original


def link_with(mutant, original, program):
    last = execute(["ninja", "-t", "commands", program], cwd=BUILD).stdout.splitlines()[-1]
    words = [word for word in shlex.split(last) if word not in (":", "&&", original)]
    words[words.index("-o") + 1] = mutant.with_suffix("")
    execute([words[0], mutant, *words[1:]], cwd=BUILD)
    return mutant.with_suffix("")


def fails(command, folder):
    """Stops at the first test that does. Check passes the signal on to its whole process group."""
    settings = {**os.environ, "CK_TAP_LOG_FILE_NAME": "-", "TMPDIR": str(folder)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        command, env=settings, text=True, start_new_session=True, **pipes
    ) as process:
        if any(line.startswith("not ok") for line in process.stdout):
            process.terminate()
    return process.returncode != 0


def any_test_fails(path, text, programs, folder):
    mutant, original = compile_as(path, text, folder)
    launcher = [MPIEXEC, "-np", "2"] if "mpi_launch" in path.parts else []
    return any(fails([*launcher, link_with(mutant, original, each)], folder) for each in programs)


@pytest.mark.parametrize("pattern", PROGRAMS)
def test_the_unchanged_source_passes(pattern, tmp_path):
    path = min(ROOT.glob(pattern))
    assert not any_test_fails(path, path.read_text(), PROGRAMS[pattern][:1], tmp_path)


@pytest.mark.parametrize(("path", "call", "programs"), list(waits()))
def test_a_test_fails_without(path, call, programs, tmp_path):
    text = call.string[: call.start()] + "WITHOUT(" + call.string[call.end() :]
    assert any_test_fails(path, text, programs, tmp_path)
