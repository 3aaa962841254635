"""Trains a tiny language model on packed rows, and checks its loss against whole documents.

    python -m shardline.tokenise corpus.jsonl corpus.shards --tokenizer gpt2
    python language_model.py corpus.shards --vocabulary 50257

Samples that share a row must not see each other. `tokens.samples` makes the mask for that,
`tokens.positions` start again with each, and `tokens.next` never reaches into the next.
"""

import argparse

import shardline
import torch
from torch import Tensor, nn


class Model(nn.Module):
    def __init__(self, vocabulary: int, length: int, width: int = 32) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(vocabulary, width), nn.Embedding(length, width)
        self.layer = nn.TransformerEncoderLayer(width, 1, 2 * width, dropout=0, batch_first=True)
        self.head = nn.Linear(width, vocabulary)

    def forward(self, tokens: Tensor, positions: Tensor, samples: Tensor, labels: Tensor) -> Tensor:
        """The sum of the tokens' losses."""
        hidden = ~(samples[:, :, None] == samples[:, None, :]).tril()
        states = self.layer(self.tokens(tokens) + self.places(positions), hidden)
        return nn.functional.cross_entropy(self.head(states).mT, labels, reduction="sum")


def loss_one_by_one(model: Model, dataset: shardline.Dataset, batch: shardline.Batch) -> float:
    """From the stored documents, without anything that packing has made."""
    total = 0.0
    spans = zip(batch.ids, batch["tokens.starts"], batch.lengths("tokens"), strict=True)
    for index, start, length in spans:
        document = dataset[int(index)]["tokens"][int(start) : int(start + length)]
        tokens = torch.tensor(document.astype("int64"), device=start.device)[None]
        if length > 1:
            positions = torch.arange(int(length) - 1, device=start.device)[None]
            total += float(model(tokens[:, :-1], positions, 0 * positions, tokens[:, 1:]))
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--vocabulary", type=int, required=True)
    parser.add_argument("--length", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=3)
    options = parser.parse_args()
    names = ["tokens", "tokens.positions", "tokens.samples", "tokens.next"]
    loader = shardline.Loader(
        options.data,
        batch_size=8,
        collate=shardline.Collation("pack", options.length, "split", dtype="int64"),
        fields=[*names, "tokens.starts"],
    )
    torch.manual_seed(0)
    model = Model(options.vocabulary, options.length).double().to(loader.device)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for epoch in range(options.epochs):
        for step, batch in enumerate(loader):
            targets = max(batch.global_targets, 1)
            loss = model(*(batch[name] for name in names)) / targets
            if step == 0:
                with torch.no_grad():
                    alone = loss_one_by_one(model, loader.dataset, batch) / targets
                print(f"epoch {epoch}: loss {loss.item():.12f} packed, {alone:.12f} one by one")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()


if __name__ == "__main__":
    main()
