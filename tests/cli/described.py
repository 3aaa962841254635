"""Runs descriptions, and gives each field's rows under its bare name."""

import json
import shutil
from pathlib import Path

import h5py
from commands import read_dump, shardline


def write(path, **arrays):
    """An array may be a pair of itself and options for h5py."""
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            data, options = array if isinstance(array, tuple) else (array, {})
            file.create_dataset(name, data=data, **options)


def flags(description):
    Path("description.json").write_text(json.dumps(description))
    return ["--description", "description.json"]


def rows_of(folder):
    return {name.removeprefix("fields/"): v for name, v in read_dump(Path(folder))[0].items()}


def run(data, description, *arguments, warns="", **options):
    """In the order of the ids, unless the arguments name a shuffle."""
    shutil.rmtree("dump", ignore_errors=True)
    order = [] if "--shuffle" in arguments else ["--shuffle", "none"]
    words = [*flags(description), "--dump", "dump", *order, *arguments]
    said = shardline("run", data, *words, **options).stderr
    assert warns in said if warns else said == ""
    return rows_of("dump")


def refusal(data, description, *arguments, command="run", **options):
    result = shardline(command, data, *flags(description), *arguments, status=None, **options)
    assert result.returncode in (1, 2), result.stderr
    return result.stderr


def by_rank(name, folder="dump"):
    """A field as each rank got it."""
    paths = [Path(folder, f"rank-{rank}.h5") for rank in range(len([*Path(folder).iterdir()]))]
    return [h5py.File(path)[name][...] for path in paths]
