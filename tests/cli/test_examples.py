"""The manual's examples, and the libraries' exported names."""

import re

import h5py
import pytest
from commands import BUILD, ROOT, dump, execute, shardline


def test_the_training_loop_sees_three_epochs(shards):
    output = shardline(shards, program=BUILD / "bin/example_train", ranks=2).stdout
    assert sum(int(count) for count in re.findall(r"(\d+) pictures", output)) == 3 * 26
    result = shardline("missing", program=BUILD / "bin/example_train", ranks=2, status=1)
    assert "missing: No such file" in result.stderr


def test_a_stopped_loop_ends_with_the_same_model(shards, tmp_path):
    job, program = [shards, tmp_path / "checkpoint"], {"program": BUILD / "bin/example_resume"}
    whole = f"the model is {3 * sum(range(26))}"
    assert whole not in shardline(*job, 6, ranks=3, status=75, **program).stdout
    assert whole in shardline(*job, ranks=2, **program).stdout


def test_time_steps_are_read_from_files(tmp_path):
    for year in (0, 100):
        with h5py.File(tmp_path / f"{year}.h5", "w") as file:
            file["fields"] = [[year + step] * 3 for step in range(10)]
    output = shardline(tmp_path, program=BUILD / "bin/example_read_fields", ranks=2).stdout
    batches = [[*map(int, re.findall(r"\d+", line))] for line in output.splitlines()]
    assert sum(count for count, _, _ in batches) == 18
    assert {after - before for _, before, after in batches} == {1}


def test_simulations_of_unequal_length_end_together():
    output = shardline(program=BUILD / "bin/example_stream", ranks=2).stdout
    steps = [(int(a), int(b)) for a, b in re.findall(r"(\d+) of (\d+) samples", output)]
    mine, everyones = zip(*steps, strict=True)
    assert 2 * sum(mine) == sum(everyones) > 600
    assert 0 in mine


def test_ranks_write_one_dataset(tmp_path):
    shardline(tmp_path / "d", program=BUILD / "bin/example_write_fields", ranks=3)
    rows = dump(tmp_path / "d", tmp_path / "dump", "--shuffle", "none")
    assert rows["fields/pressure"].shape == (30, 16, 16)
    assert rows["fields/pressure"][23, 1, 2] == 2000 + 3 * 18
    assert rows["fields/log"][23].tobytes() == b"rank 2, step 3"


@pytest.mark.parametrize("name", ["shardline", "shardline_mpi"])
def test_a_library_exports_exactly_its_header(name):
    header = (ROOT / f"lib/include/{name}.h").read_text()
    declared = set(re.findall(r"^SHL_API [^;]*?\b(shl_\w+)\(", header, re.MULTILINE))
    symbols = execute(["nm", "-D", "--defined-only", BUILD / f"lib/lib{name}.so"]).stdout
    assert {line.split()[-1] for line in symbols.splitlines()} == declared
