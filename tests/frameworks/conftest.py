"""These tests run against the real libraries, which .ci/full installs."""

import pytest
from commands import shardline


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PET_REDIRECTS", "PET_TEE"):
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """800 of them: in global batches of 96, the last leaves the second of two ranks none."""
    folder = tmp_path_factory.mktemp("packed")
    shardline("sample", folder / "pictures", "--count", 800)
    shardline("pack", folder / "pictures", folder / "shards", "--max-side", 32)
    return folder / "shards"
