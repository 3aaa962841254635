"""Accelerate and Trainer, beyond their examples."""

import sys
from pathlib import Path

import pytest
from commands import execute
from test_examples import torchrun


@pytest.mark.parametrize("ranks", [1, 3])
def test_gathering_skipping_evaluating_and_resuming(ranks):
    launcher = torchrun(ranks) if ranks > 1 else [sys.executable]
    result = execute([*launcher, Path(__file__).with_name("on_accelerate.py")], timeout=600)
    assert result.stdout.count("passed") == ranks
