"""Batches, in order, on the device."""

import ctypes as c
import os
import threading
import time
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal

from . import _native
from ._batch import STREAMS_IN_USE, Batch, Framework, Layout, Tensors
from ._collation import Collation, CollationLike, overlay, write_collations
from ._dataset import Dataset, StrPath
from ._errors import ArgumentError, error_of
from ._fields import Field, FieldLike, write_fields
from ._image import ImageOptions, Recipe, image_options, sides_of
from ._library import (
    END,
    FAILED_CALLBACK,
    NOT_YET,
    OK,
    assign,
    assign_texts,
    call,
    check,
    choose,
    closing,
    defaults,
    encode,
    listed,
    open_handle,
)
from ._ranks import Ranks, find_ranks
from ._sampler import SamplingOptions, Shuffle, sampler_options
from ._structs import (
    shl_loader_info,
    shl_loader_options,
    shl_progress,
    shl_statistics,
)
from ._transform import Hook, Transform, callback_for, transform_failure

_CUDA, _PACK = 2, 3
_UNKNOWN = 2**64 - 1
_STATE_BYTES = 256
_SECONDS_DEAF = 0.1  # to Ctrl-C


def _close(handle: c.c_void_p, process: int, thread: int, callback: object) -> None:
    own, handle.value = c.c_void_p(handle.value), None  # a daemon thread may still be iterating
    if os.getpid() != process:  # a fork has none of its threads
        return
    if callback and threading.get_ident() not in (thread, threading.main_thread().ident):
        # The garbage collector may be running on a worker, which cannot wait for itself.
        threading.Thread(target=lambda: (call("loader_close", own), callback)).start()
    else:
        call("loader_close", own)


def _choose_device(options: Any, device: object, framework: Framework) -> None:
    kind, _, index = (f"cuda:{device}" if isinstance(device, int) else str(device)).partition(":")
    options.device = choose("device", kind, ("auto", "cpu", "cuda"))
    if kind == "cuda" and framework.name == "numpy":
        raise ArgumentError("NumPy has no arrays on a GPU; use tensors='torch' or 'cupy'")
    if kind == "auto" and not framework.has_gpu():
        options.device = 1
    elif kind != "cpu":
        assign(options, device_index=int(index) if index else framework.chosen_gpu())


class Loader:
    """Iterate it for an epoch. docs/python.md describes the options.

    Opening it, ending an epoch and `load_state_dict` are collective over `ranks`: by default those
    of torch.distributed if that is running, or else mpi4py's if that is imported.
    """

    def __init__(
        self,
        dataset: Dataset | StrPath,
        batch_size: int | None = None,
        shuffle: Shuffle = True,
        *,
        global_batch_size: int | None = None,
        drop_last: bool | None = None,
        tail: Literal["pad", "drop", "short"] | None = None,
        seed: int = 0,
        sampling: SamplingOptions | None = None,
        fields: Iterable[str] | None = None,
        image: ImageOptions | Recipe | None = None,
        pictures: Iterable[str] | None = None,
        masks: Iterable[str] | None = None,
        mask_fill: int | None = None,
        labels: Iterable[str] | None = None,
        ignore_label: int = -100,
        collate: CollationLike | None = None,
        collate_fields: Mapping[str, CollationLike] | None = None,
        max_length: int | None = None,
        pad_value: float | None = None,
        batch_tokens: int | None = None,
        length_field: str | None = None,
        pack_method: Literal["best-fit", "sequential"] = "best-fit",
        plan_window: int | None = None,
        row_samples: int | None = None,
        texts: Iterable[str] | None = None,
        transform: Transform | None = None,
        inputs: Iterable[str] | None = None,
        extra_fields: Mapping[str, FieldLike] | None = None,
        tensors: Tensors | None = None,
        device: object = "auto",
        pin: bool | None = None,
        decode: Literal["cpu", "gpu", "auto"] = "cpu",
        gpu_share: float | None = None,
        gpu_max_side: int | None = None,
        workers: int | None = None,
        prefetch: int | None = None,
        numa: bool = True,
        reads: int | None = None,
        read_ahead: int | None = None,
        memory_cache: int | None = None,
        on_bad: Literal["fail", "skip"] = "fail",
        bad_share: float | None = None,
        ranks: Ranks | None = None,
    ) -> None:
        self.ranks = ranks = ranks or find_ranks()
        self.dataset = (
            dataset._for(ranks) if isinstance(dataset, Dataset) else Dataset(dataset, ranks=ranks)
        )
        with ranks._agreeing("open the loader"):
            order, _tables = sampler_options(
                shuffle,
                drop_last,
                sampling,
                batch=batch_size,
                global_batch=global_batch_size,
                seed=seed,
                rank=ranks.rank,
                world=ranks.world,
            )
            recipe = image and image_options(
                ImageOptions(image) if isinstance(image, str) else image
            )
            if tail is not None and drop_last is not None:
                raise ArgumentError("give drop_last or tail, not both")
            extras = write_fields(extra_fields or {})
            general = overlay(Collation(max_length=max_length, pad_value=pad_value), collate)
            collations = write_collations(general, collate_fields or {})
            if tail or (drop_last is None and any(each.collate == _PACK for each in collations)):
                order.tail = choose("tail", tail or "pad", ("pad", "drop", "short"))
            self._texts = listed(texts)
            self._hook = Hook(transform, self._texts) if transform else None
            self._callback = self._hook and callback_for(self._hook)
            self._framework = Framework(tensors)
            options = defaults(shl_loader_options)
            _choose_device(options, device, self._framework)
            assign(
                options,
                sampler=c.addressof(order),
                image=c.addressof(recipe) if recipe else None,
                mask_fill=mask_fill,
                ignore_label=ignore_label,
                transform=self._callback and c.cast(self._callback, c.c_void_p).value,
                extra_fields=c.addressof(extras),
                extra_field_count=len(extras),
                local_rank=ranks._local_rank,
                pin=choose("pin", pin, (None, True, False)),
                decode=choose("decode", decode, ("cpu", "gpu", "auto")),
                gpu_share=gpu_share,
                gpu_max_side=gpu_max_side,
                workers=workers,
                # A loop holds one batch while it asks for the next, and a third must stay free.
                prefetch=2 if prefetch in (0, 1) else prefetch,
                numa=not numa,
                reads=reads,
                read_ahead=read_ahead,
                memory_cache=memory_cache,
                on_bad=choose("on_bad", on_bad, ("fail", "skip")),
                bad_share=bad_share,
                collations=c.addressof(collations),
                collation_count=len(collations),
                batch_tokens=batch_tokens,
                length_field=None if length_field is None else encode(length_field),
                pack_method=choose("pack_method", pack_method, ("best-fit", "sequential")),
                plan_window=plan_window,
                row_samples=row_samples,
            )
            assign_texts(options, "input_fields", "input_field_count", inputs)
            self._name_fields(options, fields, pictures, masks, labels)
            if unknown := set(self._texts) - {*self.dataset.fields, *(extra_fields or ())}:
                raise ArgumentError(f"`texts` names {min(unknown)}, which is no field")
        self._open(options)
        self._warn()
        if drop_last is None and not tail and "eval" in (image, getattr(image, "recipe", None)):
            self._warn_of_dropping()

    def _name_fields(
        self,
        options: Any,
        fields: Iterable[str] | None,
        pictures: Iterable[str] | None,
        masks: Iterable[str] | None,
        labels: Iterable[str] | None,
    ) -> None:
        assign_texts(options, "fields", "field_count", fields)
        assign_texts(options, "picture_fields", "picture_field_count", pictures)
        assign_texts(options, "mask_fields", "mask_field_count", masks)
        if labels is None:
            label = self.dataset.fields.get("label", Field("bool"))
            is_delivered = fields is None or b"label" in options.fields[: options.field_count]
            is_delivered &= b"label" not in options.input_fields[: options.input_field_count]
            labels = [*map(os.fsdecode, options.mask_fields[: options.mask_field_count])]
            labels += ["label"] * (is_delivered and label.kind == "tensor" and "int" in label.dtype)
        assign_texts(options, "label_fields", "label_field_count", labels)

    def _open(self, options: Any) -> None:
        arguments = self.dataset._handle, c.byref(options)
        self._handle = self.ranks._open("loader_open", "group_open_loader", *arguments)
        owner = os.getpid(), threading.get_ident()
        self._process = owner[0]
        self._closer = weakref.finalize(self, _close, self._handle, *owner, self._callback)
        address = call("loader_get_info", self._handle, returns=c.c_void_p)
        self._info = shl_loader_info.from_address(address)
        self._gpu: int | None = self._info.device_index if self._info.device == _CUDA else None
        self.device = "cpu" if self._gpu is None else f"cuda:{self._gpu}"
        self._steps: int = self._info.steps
        self._counted = -1, 0  # an epoch, and its steps
        self.batch_size: int = self._info.rows
        self._most_lent = max(self._info.prefetch - 1, 2)
        self._layout: Layout | None = None
        self._pass: object = None  # the iteration that is under way,
        self._start = self.state_dict()  # and where it began
        self._has_peeked = False
        self._barrier = 0.0

    def _warn(self) -> None:
        if self._info.warning and self.ranks.rank == 0:
            warnings.warn(os.fsdecode(self._info.warning), stacklevel=3)

    def _warn_of_dropping(self) -> None:
        dropped = self._info.epoch_length - self._steps * self._info.global_batch
        if dropped > 0 and self.ranks.rank == 0:
            warnings.warn(
                f"each epoch leaves {dropped} of {self._info.epoch_length} samples out, since "
                "shuffling drops the last batch; to evaluate, pass shuffle or drop_last as False",
                stacklevel=3,
            )

    def _live(self) -> c.c_void_p:
        if not self._closer.alive:
            raise ArgumentError("the loader is closed")
        if os.getpid() != self._process:
            raise ArgumentError("a loader cannot be used after a fork; open one in this process")
        return self._handle

    def _failure(self, status: int, message: bytes) -> BaseException:
        cause = self._hook.failure if self._hook and status == FAILED_CALLBACK else None
        if cause is None:
            return error_of(status, message)
        return transform_failure(message, cause) if isinstance(cause, Exception) else cause

    @cached_property
    def _group_of_one(self) -> c.c_void_p:
        group = open_handle("group_open_with", None, None)
        closing(group, "group_close").atexit = False
        return group

    def _check_epoch(self) -> None:
        start = time.monotonic()
        with self.ranks._meeting() as group:
            if not group and self.ranks.world > 1:
                check("loader_end_epoch", self._live(), None)
                return
            check("group_end_epoch", group or self._group_of_one, self._live(), None)
        self._barrier += time.monotonic() - start

    def _leave_pass(self) -> None:
        """After a `break`. A look at one batch is taken back, but not two in a row."""
        if self._pass is None:
            return
        self._pass, is_peek = None, self._progress().steps <= self._start["steps"] + 1
        if is_peek and not self._has_peeked:
            state = bytes.fromhex(self._start["state"])
            check("loader_restore", self._live(), state, c.c_size_t(len(state)))
        else:
            check("loader_end_epoch", self._live(), None)
        self._has_peeked = is_peek

    def __iter__(self) -> Iterator[Batch]:
        """The rest of a restored epoch, or else a whole one."""
        self._leave_pass()
        self._start = self.state_dict()
        self._pass = own = object()
        handle, gpu, framework = self._live(), self._gpu, self._framework
        # Kept lean, since it runs with cold caches at each step.
        while self._pass is own and os.getpid() == self._process:
            stream = None if gpu is None else framework.current_stream(gpu)
            number = 0 if stream is None else framework.handle_of(stream)
            status, facts, arrays = _native.take(handle.value or 0, _SECONDS_DEAF, number)
            if status == OK:
                if stream is not None:
                    STREAMS_IN_USE[facts[7]] = [stream]
                self._layout = self._layout or Layout(facts[7], framework, gpu, self._texts)
                batch = [Batch(facts, arrays, self._layout, facts[6] > self._most_lent)]
                del arrays  # only the caller may keep the slot
                if facts[8]:
                    warnings.warn(os.fsdecode(facts[8]), stacklevel=2)
                yield batch.pop()
            elif status == END:
                break
            elif status != NOT_YET:
                raise self._failure(status, facts)
        else:
            self._live()
            raise ArgumentError("the loader was moved, or iterated anew, during this iteration")
        self._pass, self._has_peeked = None, False
        self._check_epoch()

    def __len__(self) -> int:
        """Steps in a whole epoch: the same on every rank. If they are planned by length, those of
        the present epoch, which takes planning all of it.
        """
        if self._steps != _UNKNOWN:
            return self._steps
        if self._counted[0] != (epoch := self.epoch):
            steps = c.c_uint64()
            check("loader_count_steps", self._live(), c.c_uint64(epoch), c.byref(steps))
            self._counted = epoch, steps.value
        return self._counted[1]

    def __bool__(self) -> bool:
        return True

    def _progress(self) -> Any:
        return call("loader_get_progress", self._live(), returns=shl_progress)

    @property
    def epoch(self) -> int:
        return int(self._progress().epoch)

    def set_epoch(self, epoch: int) -> None:
        """Optional. Right after `load_state_dict`, naming the state's epoch changes nothing."""
        if not 0 <= epoch < 2**64:
            raise ArgumentError(f"there is no epoch {epoch}")
        self._leave_pass()
        check("loader_set_epoch", self._live(), c.c_uint64(epoch))

    def set_size(self, size: int | tuple[int, int]) -> None:
        """Of pictures, between epochs, up to the recipe's `max_output_side`."""
        height, width = (min(max(side, 0), 2**31 - 1) for side in sides_of(size))
        self._leave_pass()
        check("loader_set_size", self._live(), c.c_int32(width), c.c_int32(height))

    def state_dict(self) -> dict[str, Any]:
        """What has been received so far. It is the same on all ranks, and involves no other."""
        state, progress = c.create_string_buffer(_STATE_BYTES), self._progress()
        check("loader_save", self._live(), state)
        return {"state": state.raw.hex(), "epoch": progress.epoch, "steps": progress.steps}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Goes on at the very next sample, with any number of ranks."""
        with self.ranks._agreeing("restore the loader"):
            try:
                state = bytes.fromhex(state_dict["state"])
            except (KeyError, TypeError, ValueError) as cause:
                raise ArgumentError("this is no state_dict of a shardline.Loader") from cause
            check("loader_restore", self._live(), state, c.c_size_t(len(state)))
        self._pass, self._has_peeked = None, False
        with self.ranks._meeting() as group:
            if group:  # saving together checks that all have restored the same
                check("group_save", group, self._live(), c.create_string_buffer(_STATE_BYTES))
        self._warn()

    def statistics(self) -> dict[str, float]:
        """Where this rank's time has gone since the last call; docs/tuning.md has the keys."""
        address = call("loader_take_statistics", self._live(), returns=c.c_void_p)
        taken = shl_statistics.from_address(address)
        barrier, self._barrier = self._barrier, 0.0
        return {name: getattr(taken, name) for name, _ in taken._fields_} | {"barrier": barrier}

    def close(self) -> None:
        """Optional. Batches stay valid."""
        self._pass = None
        self._closer()

    def __enter__(self) -> "Loader":
        return self

    def __exit__(self, *details: object) -> None:
        self.close()
