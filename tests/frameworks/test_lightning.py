"""Every kind of Lightning's checkpoints, and what its steps log."""

import pickle
import sys
from pathlib import Path

import lightning
import numpy as np
import pytest
import shardline as sl
import torch
from commands import execute
from lightning.pytorch.callbacks import ModelCheckpoint

pytestmark = pytest.mark.filterwarnings("ignore")

SAMPLES = [
    {"x": np.full(2, i, "f4"), "t": [1] * (1 + i * 7 % 9), "label": i % 2} for i in range(20)
]
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


def stream(epoch):
    return SAMPLES


class Model(lightning.LightningModule):
    def __init__(self, estimates=False):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.seen, self.estimates = torch.nn.Linear(2, 2), {}, estimates

    def loss(self, batch):
        return torch.nn.functional.cross_entropy(self.layer(batch["x"]), batch["label"])

    def training_step(self, batch):
        self.seen[self.global_step] = batch.epoch, batch.ids[: batch.count].tolist()
        return self.loss(batch)

    def validation_step(self, batch):
        self.log("loss", self.loss(batch), sync_dist=True)
        self.log_dict({"worst": -self.loss(batch)}, sync_dist=True, reduce_fx="max")

    def configure_optimizers(self):
        assert not self.estimates or self.trainer.estimated_stepping_batches
        return torch.optim.SGD(self.parameters(), 0.001)


def fit(loader, resume=None, saving=None, estimates=False, validates=True, **options):
    callbacks = [] if saving is None else [ModelCheckpoint(".", "{step}", save_top_k=-1, **saving)]
    trainer = lightning.Trainer(
        callbacks=callbacks, enable_checkpointing=bool(callbacks), **QUIET, **options
    )
    validation = sl.Loader(SAMPLES, 8, False) if validates else None
    trainer.fit(model := Model(estimates), loader, validation, ckpt_path=resume)
    return model.seen, trainer


def rest_of(seen, step):
    return {number: batch for number, batch in seen.items() if number >= step}


@pytest.mark.parametrize("source", [SAMPLES, stream], ids=["indexed", "iterable"])
@pytest.mark.parametrize("end", [{"max_epochs": 3}, {"max_steps": 15}], ids=str)
@pytest.mark.parametrize(
    "more", [{}, {"estimates": True}, {"validates": False}, {"limit_train_batches": 3}], ids=str
)
@pytest.mark.parametrize(
    "saving", [{}, {"save_on_train_epoch_end": False}, {"every_n_train_steps": 1}], ids=str
)
def test_any_checkpoint_resumes_at_the_next_batch(source, end, more, saving):
    whole, _ = fit(sl.Loader(source, 4), saving=saving, **end, **more)
    assert len({str(ids) for _, ids in whole.values()}) == len(whole) >= 9
    for step in (step for step in (3, 4, 5, 7, 10) if Path(f"step={step}.ckpt").exists()):
        assert fit(sl.Loader(source, 4), f"step={step}.ckpt", **end, **more)[0] == rest_of(
            whole, step
        )


@pytest.mark.parametrize("source", [SAMPLES, stream], ids=["indexed", "iterable"])
def test_a_run_that_is_extended_again_and_again(source):
    whole, _ = fit(sl.Loader(source, 4), max_steps=22)
    seen = {}
    for steps in (3, 5, 7, 10, 12, 22):
        own, trainer = fit(sl.Loader(source, 4), "last.ckpt" if seen else None, max_steps=steps)
        trainer.save_checkpoint("last.ckpt")
        seen |= own
    assert seen == whole


@pytest.mark.parametrize("size", [2, 6])
@pytest.mark.parametrize("step", [3, 5])
def test_another_batch_size_takes_exactly_the_remainder(size, step):
    def ids(seen):
        return [(epoch, i) for epoch, batch in seen.values() for i in batch]

    every = {"every_n_train_steps": 1}
    whole, _ = fit(sl.Loader(SAMPLES, 4, drop_last=False), saving=every, max_epochs=2)
    rest, _ = fit(sl.Loader(SAMPLES, size, drop_last=False), f"step={step}.ckpt", max_epochs=2)
    assert ids(rest) == ids(whole)[4 * step :]


def test_planned_epochs_keep_their_own_lengths():
    def loader():
        return sl.Loader(SAMPLES, batch_tokens=20, plan_window=5, fields=["t", "x", "label"])

    own = loader()
    epochs = [[batch.ids.tolist() for batch in own] for _ in range(6)]
    assert max(map(len, epochs)) > len(epochs[0]) or min(map(len, epochs)) < len(epochs[0])
    whole, _ = fit(loader(), saving={"every_n_train_steps": 1}, max_epochs=6)
    assert [*whole.values()] == [(e, ids) for e, epoch in enumerate(epochs) for ids in epoch]
    for step in (len(epochs[0]), 17):
        assert fit(loader(), f"step={step}.ckpt", estimates=True, max_epochs=6)[0] == rest_of(
            whole, step
        )


@pytest.mark.parametrize("strategy", ["ddp", "ddp_spawn", "ddp_fork"])
def test_a_logged_mean_is_over_the_samples_also_where_a_rank_has_none(strategy):
    Path("job.py").write_text(f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
from test_lightning import *
if __name__ == "__main__":
    trainer = lightning.Trainer(devices=2, strategy={strategy!r}, **QUIET)
    for tail in ("pad", "short")[: 1 + ({strategy!r} == "ddp")]:
        source = iter(SAMPLES[:19]) if {strategy!r} == "ddp_fork" else SAMPLES[:19]
        (found,) = trainer.validate(Model(), sl.Loader(source, 8, False, tail=tail))
        (whole,) = sl.Loader(SAMPLES[:19], 19, ranks=sl.Ranks())
        assert found["loss"] == pytest.approx(Model().loss(whole).item()), found
        assert found["worst"] < 0
""")
    execute([sys.executable, "job.py"], timeout=300)


def test_the_model_is_left_as_it_was_and_dropping_is_warned_of():
    trainer, model = lightning.Trainer(**QUIET), Model()
    with pytest.warns(UserWarning, match="leaves 4 of 20 samples out"):
        trainer.validate(model, sl.Loader(SAMPLES, 8), verbose=False)
    assert b"shardline" not in pickle.dumps(model)


def test_a_shorter_loader_beside_a_longer_never_repeats_an_order():
    class Pair(Model):
        def training_step(self, batch):
            self.seen[self.global_step] = [(each.epoch, each.ids.tolist()) for each in batch]
            return self.loss(batch[0])

    def run(resume=None, **end):
        saving = ModelCheckpoint(".", "{step}", save_top_k=-1, every_n_train_steps=1)
        loaders = [sl.Loader(SAMPLES[:8], 4), sl.Loader(SAMPLES, 4)]
        lightning.Trainer(callbacks=saving, **QUIET, **end).fit(
            model := Pair(), loaders, ckpt_path=resume
        )
        return model.seen

    whole = run(max_epochs=3)
    assert len({str(short) for short, _ in whole.values()}) == 15
    for step in range(1, 15):
        assert run(f"step={step}.ckpt", max_epochs=3) == rest_of(whole, step)


def test_the_learning_rate_finder_leaves_the_order_as_it_was():
    whole, _ = fit(sl.Loader(SAMPLES, 4), validates=False, max_epochs=2)
    model, loader, trainer = (
        Model(),
        sl.Loader(SAMPLES, 4),
        lightning.Trainer(max_epochs=2, **QUIET),
    )
    model.lr = 0.1
    lightning.pytorch.tuner.Tuner(trainer).lr_find(model, loader, num_training=7, max_lr=1e-3)
    model.seen.clear()
    trainer.fit(model, loader)
    assert model.seen == whole
