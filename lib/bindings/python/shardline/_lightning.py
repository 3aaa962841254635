"""What makes a plain Loader right under Lightning.

Lightning hands a loader nothing but the epoch's number, so its Trainer is taken from the stack.
"""

import math
import sys
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

from ._batch import Batch
from ._errors import ArgumentError

if TYPE_CHECKING:
    from ._loader import Loader


def _packages() -> list[Any]:
    return [*filter(None, map(sys.modules.get, ("lightning.pytorch", "pytorch_lightning")))]


def is_imported() -> bool:
    return bool(_packages())


def _running_trainer() -> Any:
    kinds = tuple(package.Trainer for package in _packages())
    frame: FrameType | None = sys._getframe() if kinds else None
    while frame and not isinstance(frame.f_locals.get("self"), kinds):
        frame = frame.f_back
    return frame and frame.f_locals["self"]


def _log(log: Any, samples: int, name: str, value: Any, *more: Any, **options: Any) -> Any:
    """A mean over no samples is NaN, which even a weight of 0 would not keep out."""
    if options.get("batch_size") is None or samples == 0:
        options["batch_size"] = float(samples)  # whole numbers are rounded when ranks average them
    reduction = options.get("reduce_fx", "mean")
    neutral = {"max": -math.inf, "min": math.inf}.get(getattr(reduction, "__name__", reduction), 0)
    if samples == 0 and hasattr(value, "nan_to_num"):
        value = value.nan_to_num(neutral, math.inf, -math.inf)
    elif samples == 0 and isinstance(value, float) and math.isnan(value):
        value = float(neutral)
    return log(name, value, *more, **options)


class _Helper:
    """A callback that weights what a step logs by its batch's samples, without the padding."""

    lag = 0  # of the training loader's epochs behind Lightning's

    def _stop(self, trainer: Any, module: Any, *details: Any) -> None:
        vars(module).pop("log", None)

    def _start(self, trainer: Any, module: Any, batch: Any, *details: Any) -> None:
        self._stop(trainer, module)
        if isinstance(batch, Batch):
            vars(module)["log"] = partial(_log, module.log, batch.count - batch.skipped)

    on_train_batch_start = on_validation_batch_start = on_test_batch_start = _start
    on_train_epoch_end = on_validation_epoch_end = on_test_epoch_end = on_exception = _stop


def _helper_of(trainer: Any) -> Any:
    for callback in trainer.callbacks:
        if isinstance(callback, _Helper):
            return callback
    package = next(each for each in _packages() if isinstance(trainer, each.Trainer))
    trainer.callbacks.append(type("Shardline", (_Helper, package.Callback), {})())
    return trainer.callbacks[-1]


def _trains_on(trainer: Any, loader: "Loader") -> bool:
    combined = trainer and trainer.fit_loop._combined_loader
    return combined is not None and any(each is loader for each in combined.flattened)


def epoch_to_count(loader: "Loader") -> int:
    """For planned batches. Lightning would hold every epoch to the first one's length."""
    if (trainer := _running_trainer()) is None:
        return loader.epoch
    trainer.reload_dataloaders_every_n_epochs = 1
    return int(trainer.current_epoch - _helper_of(trainer).lag * _trains_on(trainer, loader))


def _passes(fit: Any, loader: "Loader") -> int:
    """In one of Lightning's epochs, which repeats a loader until a longer one has ended."""
    is_alone = len(fit._combined_loader.flattened) == 1
    if is_alone or loader._is_stream or math.isinf(fit.max_batches):
        return 1
    return max(math.ceil(int(fit.max_batches) / loader._count(0)), 1)


def _resume(trainer: Any, loader: "Loader", epoch: int) -> None:
    """Lightning goes on by its own count of batches. That is of the old global batch, and in a run
    by `max_steps` it is kept for an epoch that Lightning has already numbered as the next.
    """
    fit, helper = trainer.fit_loop, _helper_of(trainer)
    progress, left = fit.epoch_loop.batch_progress, loader.steps_left
    done, epochs = progress.current.ready, fit.epoch_progress.current
    is_within = epochs.started > epochs.processed
    if progress.is_last_batch or not (done or is_within):
        begun = loader.epoch + bool(loader._progress().position)
        helper.lag = epoch + is_within - math.ceil(begun / _passes(fit, loader))
        # It resets the count itself after a checkpoint from within the last batch, if that is full.
        is_full = is_within or (fit.epoch_loop.restarted_on_train_batch_end and left is not None)
        progress.is_last_batch = is_full
        done = 0 if not is_full else done if left is None else fit.max_batches
    else:
        helper.lag = epoch - loader.epoch // _passes(fit, loader)
        if left is not None and len(fit._combined_loader.flattened) == 1:
            done = len(loader) - left
    progress.current.increment_by(done - progress.current.ready)


def _start_training_epoch(trainer: Any, loader: "Loader", epoch: int) -> None:
    fit = trainer.fit_loop
    if fit.restarting and loader._is_stream and loader._pass and loader._start["steps"]:
        loader._restore(loader._start)  # Lightning has taken a batch since it restored that
        loader._is_restored = True
    fit._load_combined_loader_states()  # left out if `estimated_stepping_batches` came first
    if fit.restarting and loader._is_restored:
        _resume(trainer, loader, epoch)
    epoch -= _helper_of(trainer).lag
    fetcher = fit._data_fetcher
    loader._is_taken_early = fetcher.length is None and hasattr(fetcher, "batches")
    passes = _passes(fit, loader)
    is_there = loader.epoch // passes == epoch
    if not (is_there and loader._pass and loader._is_stream):
        loader.set_epoch(loader.epoch if is_there and loader._is_restored else epoch * passes)
        if loader._is_stream and fit.is_resuming:
            iter(fetcher)


class Sampler:
    """Stands where a DataLoader has its sampler. All ranks make its call."""

    def __init__(self, loader: "Loader") -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        loader, trainer = self._loader, _running_trainer()
        loader._join_ranks()
        if loader._pass and loader._progress().steps_left == 0:
            loader._check_epoch()  # trainers count the batches, and never ask beyond the last
        if trainer is not None:
            _helper_of(trainer)
        if _trains_on(trainer, loader) and trainer.training:
            _start_training_epoch(trainer, loader, epoch)
            return
        if trainer is not None:
            loader._warn_of_dropping()
        loader.set_epoch(epoch)

    def __iter__(self) -> NoReturn:
        raise ArgumentError(
            "a Loader has no indices to give; for Accelerate, use shardline.accelerate.prepare"
        )
