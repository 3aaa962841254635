"""Graphs against PyTorch Geometric, a real tokenizer, and the language model."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import shardline as sl
import tokenizers
import torch
from commands import MPIEXEC, ROOT, execute
from torch_geometric.data import Batch, Data


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("size", [{"batch_size": 7, "tail": "short"}, {"batch_tokens": 120}])
def test_graph_batches_equal_pytorch_geometrics(size):
    torch.manual_seed(0)
    graphs = [
        {
            "x": torch.rand(nodes, 5),
            "edge_index": torch.randint(nodes, (2, edges)),
            "edge_attr": torch.rand(edges, 2),
            "y": torch.tensor(nodes % 3),
        }
        for nodes, edges in torch.randint(30, (60, 2)).add(torch.tensor([1, 0])).tolist()
    ]
    with sl.Writer("d", ragged={"x": [0], "edge_index": [1], "edge_attr": [0]}) as writer:
        for graph in graphs:
            writer.append(graph)
    shifted, seen = {"edge_index": sl.Collation(shift_by="x")}, []
    for batch in sl.Loader("d", collate="concat", collate_fields=shifted, **size):
        theirs = Batch.from_data_list([Data(**graphs[i]) for i in batch.ids])
        names = {name: name for name in graphs[0]} | {"x.samples": "batch", "x.offsets": "ptr"}
        for ours, name in names.items():
            assert batch[ours].dtype == theirs[name].dtype
            assert torch.equal(batch[ours], theirs[name]), name
        seen += batch.ids.tolist()
    assert sorted(seen) == [*range(60)]


def write_corpus():
    """Each document counts on from some word. Its tokenizer asks to truncate and to pad."""
    random, words = np.random.default_rng(0), [f"w{i}" for i in range(20)]
    lengths = random.lognormal(3, 1, 300).astype(int)
    texts = [
        " ".join(np.take(words, random.integers(20) + np.arange(n), mode="wrap")) for n in lengths
    ]
    for number in range(3):
        lines = (json.dumps({"text": text}) + "\n" for text in texts[100 * number :][:100])
        Path(f"{number}.jsonl").write_text("".join(lines))
    vocabulary = {word: i for i, word in enumerate([*words, "</s>"])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "</s>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding()
    tokenizer.save("tokenizer.json")
    return [[*(vocabulary[word] for word in text.split()), 20] for text in texts]


def tokenise(*more, launcher=(), **options):
    files = [f"{number}.jsonl" for number in range(3)]
    command = [sys.executable, "-m", "shardline.tokenise", *files, "d", "--tokenizer", "."]
    return execute([*launcher, *command, "--end", "</s>", *more], **options)


def test_tokenising_loses_nothing_on_any_ranks():
    expected = write_corpus()
    assert "has no token 'x'" in tokenise("--end", "x", status=1).stderr
    for more, launcher in (([], []), (["--overwrite"], [MPIEXEC, "-np", 2])):
        tokenise(*more, launcher=launcher)
        assert [sample["tokens"].tolist() for sample in sl.Dataset("d")] == expected


def test_the_loss_on_packed_rows_is_that_of_the_documents():
    write_corpus()
    tokenise()
    example = [sys.executable, ROOT / "docs/examples/language_model.py", "d", "--vocabulary", 21]
    losses = np.array(re.findall(r"loss (\S+) packed, (\S+) one", execute(example).stdout), float)
    assert losses.shape == (3, 2)
    np.testing.assert_allclose(*losses.T, rtol=1e-9)
    assert losses[-1, 0] < losses[0, 0] / 4
