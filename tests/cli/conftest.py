"""Generated pictures and shards that the command's tests share."""

import pytest
from commands import shardline


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "my pictures"
    shardline("sample", folder, "--count", 26)
    return folder


@pytest.fixture(scope="session")
def shards(pictures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed") / "my shards"
    shardline("pack", pictures, folder, "--shard-size", "400K")
    return folder
