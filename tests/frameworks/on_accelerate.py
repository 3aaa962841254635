"""What test_hugging_face.py runs on one rank and on three."""

import numpy as np
import pytest
import shardline as sl
import shardline.accelerate
import torch
import transformers
from accelerate import Accelerator, skip_first_batches
from accelerate.utils import gather_object
from shardline.transformers import Trainer

accelerator = Accelerator(cpu=True, gradient_accumulation_steps=3)


class Numbers:
    def __init__(self, bad=None):
        self.bad, self.asked = bad, set()

    def __len__(self):
        return 50

    def __getitem__(self, i):
        self.asked.add(i)
        if i == self.bad:
            raise OSError("as the test intends")
        return {
            "x": np.float32([i, 1]),
            "label": np.float32(i % 5),
            "name": f"n{i}",
            "t": [3] * (2 + i % 7),
        }


def prepare(source, **options):
    return sl.accelerate.prepare(accelerator, sl.Loader(source, **options), checkpoint=False)


def gathered(batches):
    return [i for batch in batches for i in accelerator.gather_for_metrics(batch.ids).tolist()]


for options in (
    {"batch_size": 8},
    {"global_batch_size": 7},
    {"batch_size": 8, "tail": "short"},
    {"batch_tokens": 40, "length_field": "t"},
    {"batch_size": 8, "sampling": sl.SamplingOptions(replicas=accelerator.num_processes)},
):
    assert sorted(gathered(prepare(Numbers(), shuffle=False, **options))) == [*range(50)], options
skipping = prepare(Numbers(bad=10), batch_size=4, shuffle=False, on_bad="skip", bad_share=0.5)
assert gathered(skipping) == [i for i in range(50) if i != 10]
assert gathered(prepare((Numbers()[i] for i in range(50)), batch_size=8, shuffle=False)) == [
    *range(50)
]
names = [
    n
    for b in prepare(Numbers(), batch_size=8, shuffle=False)
    for n in accelerator.gather_for_metrics(b["name"])
]
assert names == [f"n{i}" for i in range(50)]
assert len(accelerator.gather_for_metrics(torch.ones(5))) == 5 * accelerator.num_processes

# Gradients are applied at an epoch's end too.
for source in (Numbers(), (Numbers()[i] for i in range(50))):
    synced = []
    for _ in prepare(source, global_batch_size=12):
        with accelerator.accumulate():
            synced.append(accelerator.sync_gradients)
    assert synced == [False, False, True, True]
with pytest.warns(UserWarning, match="would count this loader's padding"):
    list(accelerator.prepare(sl.Loader(Numbers(), 8, False, ranks=sl.Ranks())))

loader = prepare(Numbers(), global_batch_size=6)
epochs = [gathered(loader) for _ in range(2)]
loader, random = prepare(source := Numbers(), global_batch_size=6, workers=0), torch.get_rng_state()
source.asked.clear()
assert len(rest := skip_first_batches(loader, 5)) == 3
assert gathered(rest) == epochs[0][30:]
assert source.asked <= {*epochs[0][30:]}
assert gathered(loader) == epochs[1]
assert torch.equal(random, torch.get_rng_state())

# A restored place holds, also beside the count of steps that Accelerate's examples skip.
for steps in (3, 8):
    loader = prepare(Numbers(), global_batch_size=6)
    for batch in loader:
        if batch.step + 1 == steps:
            break
    resumed = prepare(Numbers(), global_batch_size=3)
    resumed.load_state_dict(loader.state_dict())
    assert (
        gathered(skip_first_batches(resumed, 2 * steps if steps == 8 else steps))
        == epochs[0][6 * steps :]
    )
    assert gathered(resumed) == epochs[1]
with pytest.raises(sl.ArgumentError, match=r"shardline\.accelerate\.prepare"):
    list(skip_first_batches(sl.Loader(Numbers(), 4), 1))


class Regression(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.seen = torch.nn.Linear(2, 1), []

    def forward(self, x, labels):
        self.seen += x[x[:, 1] == 1, 0].int().tolist() if self.training else []
        guesses = self.layer(x)[:, 0]
        return {"loss": torch.nn.functional.mse_loss(guesses, labels), "logits": guesses}


def trainer_of(model, data, name="out", **options):
    quiet = {"use_cpu": True, "disable_tqdm": True, "logging_strategy": "no", "save_strategy": "no"}
    arguments = transformers.TrainingArguments(name, **quiet | options)
    return Trainer(model, arguments, train_dataset=data, eval_dataset=data)


model, everything = Regression(), next(iter(sl.Loader(Numbers(), 50, False, ranks=sl.Ranks())))
for tail in ("pad", "short"):
    data = sl.Loader(Numbers(), 8, False, tail=tail)
    result = trainer_of(model, None).predict(data)
    expected = model(everything["x"], everything["label"])
    assert result.metrics["test_loss"] == pytest.approx(expected["loss"].item())
    np.testing.assert_allclose(result.predictions, expected["logits"].detach(), rtol=1e-5)

# A language model's loss is the mean over all tokens, however they are batched.
transformers.set_seed(0)
config = transformers.LlamaConfig(
    vocab_size=9, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2
)
llama = transformers.LlamaForCausalLM(config).eval()
documents = [{"input_ids": (ids := np.arange(i, 2 * i + 2) % 9), "labels": ids} for i in range(13)]
(whole,) = sl.Loader(documents, 13, labels="labels", ranks=sl.Ranks())
loss = trainer_of(llama, sl.Loader(documents, 4, False, labels="labels")).evaluate()["eval_loss"]
assert loss == pytest.approx(llama(**whole).loss.item())


def train(source, resume=None, loading=None, **options):
    data = sl.Loader(
        source, **{"drop_last": False, "global_batch_size": 6} if loading is None else loading
    )
    trainer = trainer_of(model := Regression(), data, gradient_accumulation_steps=2, **options)
    trainer.train(resume)
    assert model.layer.weight.isfinite().all()
    assert trainer.state.global_step == trainer.state.max_steps
    return sorted(gather_object(model.seen))


saving = {"save_strategy": "steps", "save_steps": 1}
assert train(Numbers(), num_train_epochs=2, **saving) == sorted([*range(50)] * 2)
for size in (3, 6, 9):
    loading = {"global_batch_size": size, "drop_last": False}
    assert train(Numbers(), "out/checkpoint-2", loading, num_train_epochs=2) == sorted(
        [*epochs[0][24:], *{*range(50)} - {*epochs[0]}, *range(50)]
    )
    assert train(Numbers(), "out/checkpoint-5", loading, num_train_epochs=2) == [*range(50)]

planned = {"batch_tokens": 30, "length_field": "t", "plan_window": 8}
assert train(Numbers(), None, planned, num_train_epochs=4) == sorted([*range(50)] * 4)


def stream(epoch):
    return (Numbers()[i] for i in range(48))


assert train(stream, max_steps=8, **saving) == sorted([*range(48)] * 2)
assert train(stream, "out/checkpoint-4", max_steps=8) == [*range(48)]
assert len(train(stream, "out/checkpoint-5", max_steps=8)) == 36


class OwnLoss(Trainer):
    def compute_loss(self, model, inputs, **options):
        return model(**inputs)["loss"]


model, arguments = Regression(), trainer_of(Regression(), None, learning_rate=0.1).args
model.layer.bias.data[:] = 5
fives = sl.Loader([{"x": np.float32([0, 0]), "label": np.float32(5)}], 2, False)
OwnLoss(model, arguments, train_dataset=fives).train()
assert model.layer.bias.item() == 5

if accelerator.is_main_process:
    with sl.Writer("ragged", ragged=["labels"], ranks=sl.Ranks()) as writer:
        writer.append({"labels": [1]})
    with pytest.raises(sl.ArgumentError, match="would count the padding of labels"):
        Trainer._prepared(None, sl.Loader("ragged", 1, ranks=sl.Ranks()))
print("passed")
