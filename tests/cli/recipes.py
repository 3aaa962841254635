"""Runs the recipes of the manual as they are written."""

import re
import shlex
import tempfile
from pathlib import Path

from commands import ROOT, shardline


def sections(page):
    parts = (ROOT / "docs" / page).read_text().split("\n## ")[1:]
    return {part.split("\n", 1)[0]: part for part in parts}


def followed_in(test_file):
    return set(re.findall(r'follow\("(.*?)"\)', Path(test_file).read_text()))


def follow_recipe(page, title, ranks=None):
    """Returns the dump folder of each `run`."""
    dumps = []
    for kind, name, body in re.findall(r"```(\w+) ?(\S*)\n(.*?)```", sections(page)[title], re.S):
        if kind == "json":
            Path(name).write_text(body)
            continue
        for line in body.replace("\\\n", "").splitlines():
            command, _, output = line.partition(" > ")
            words = shlex.split(command)
            arguments = words[words.index("shardline") + 1 :]
            if arguments[0] == "run":
                dumps.append(Path(tempfile.mkdtemp(prefix="dump-", dir=".")))
                arguments += ["--dump", dumps[-1]]
            result = shardline(*arguments, ranks=words[2] if words[0] == "mpirun" else ranks)
            assert result.stderr == ""
            if output:
                Path(output).write_text(result.stdout)
    return dumps
