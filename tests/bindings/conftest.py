"""The package comes from the build, here and in the programs that the tests start."""

import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from commands import BUILD, shardline

os.environ["PYTHONPATH"] = str(BUILD / "python")
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
sys.path.insert(0, os.environ["PYTHONPATH"])


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    shardline("sample", folder / "pictures", "--count", 52)
    shardline("pack", folder / "pictures", folder / "my shards")
    return folder / "my shards"
