"""What was stored with a release opens, and what was written against one still works."""

import json
import sys

import pytest
from commands import ROOT, report, shardline

RELEASES = ROOT / "tests/releases"
sys.path.append(str(RELEASES))
from interface import interface  # noqa: E402
from store import observe  # noqa: E402


@pytest.mark.parametrize("folder", sorted(RELEASES.glob("format-*")), ids=lambda path: path.name)
def test_stored_shards_and_states_open(folder, tmp_path):
    expected = json.loads((folder / "expected.json").read_text())
    assert "intact" in shardline("verify", folder / "shards").stdout
    assert observe(folder, expected["jobs"], tmp_path) == expected


def test_the_present_format_is_among_them(shards):
    assert (RELEASES / f"format-{report('info', shards)['format_version']}").is_dir()


def facts(lines):
    pairs = (line.split(": ", 1) for line in lines)
    return {(subject, fact) for subject, rest in pairs for fact in rest.split("; ") if fact}


def test_the_interface_only_grows():
    recorded = facts((RELEASES / "interface.txt").read_text().splitlines())
    present = facts(interface())
    assert len(recorded) > 1000
    assert not recorded - present, "these have gone or changed"
    assert not present - recorded, "record these, as tests/releases/interface.py says"
