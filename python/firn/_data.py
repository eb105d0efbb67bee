"""Samples in the forms that notebooks have, as arrays. No framework is imported here."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from firn._program import failure

Array: TypeAlias = NDArray[Any]

# A data set may repeat for ever, and calibration gains nothing from more.
MOST_CALIBRATION_SAMPLES = 2048
MOST_SAMPLES = 1_000_000


@dataclass
class Samples:
    """An array or a path for each input, by name or else in order."""

    inputs: list[tuple[str | None, Array | str]]
    labels: Array | None = None

    def arrays(self) -> list[Array]:
        return [each for _, each in self.inputs if not isinstance(each, str)]


def is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def comes_from(value: object, *packages: str) -> bool:
    """Whether its class, or a base of that, is defined in one of these packages."""
    return any(base.__module__.partition(".")[0] in packages for base in type(value).__mro__)


def as_array(value: Any) -> Array:
    return np.asarray(value.detach().cpu() if comes_from(value, "torch") else value)


def _is_whole(value: object) -> bool:
    return is_path(value) or hasattr(value, "__array__")


def _by_input(features: Any) -> list[tuple[str | None, Any]]:
    if isinstance(features, Mapping):
        return list(features.items())
    if isinstance(features, (list, tuple)) and all(_is_whole(each) for each in features):
        return [(None, each) for each in features]
    return [(None, features)]


def _split(element: Any, input_count: int) -> tuple[Any, Any]:
    """The features of a data set's element, and its labels if it has any."""
    if not isinstance(element, (list, tuple)):
        return element, None
    taken = input_count if _is_whole(element[0]) else 1
    return element[0] if taken == 1 else element[:taken], element[taken] if len(element) > taken else None


def _drain(elements: Iterable[Any], input_count: int, is_batch: Callable[[Array], bool], calibrates: bool) -> Samples:
    columns: dict[str | int, list[Array]] = {}
    labels: list[Array] = []
    count = 0
    for element in elements:
        features, label = _split(element, input_count)
        arrays = {name or i: as_array(each) for i, (name, each) in enumerate(_by_input(features))}
        batched = is_batch(next(iter(arrays.values())))
        for key, array in arrays.items():
            columns.setdefault(key, []).append(array if batched else array[None])
        if label is not None and not isinstance(label, (Mapping, list, tuple)):
            labels.append(as_array(label) if batched else as_array(label)[None])
        count += len(next(iter(columns.values()))[-1])
        if calibrates and count >= MOST_CALIBRATION_SAMPLES:
            break
        if count > MOST_SAMPLES:
            raise failure("limit", f"the data set has more than {MOST_SAMPLES:,} samples", "give a part that ends")
    if not columns:
        raise failure("bad-data", "the data set is empty", "give one with samples; an iterator can be read only once")
    if any(part.shape[1:] != parts[0].shape[1:] for parts in columns.values() for part in parts):
        raise failure("bad-data", "the data set's samples differ in shape", "pad or crop them to the model's input")
    inputs = [(key if isinstance(key, str) else None, np.concatenate(parts)) for key, parts in columns.items()]
    return Samples(list(inputs), np.concatenate(labels) if labels else None)


def samples_of(data: Any, input_count: int, first_input_rank: Callable[[], int], calibrates: bool) -> Samples:
    """`input_count` says where the labels start in an element such as (a, b, label)."""
    if _is_whole(data) or isinstance(data, (Mapping, list, tuple)):
        return Samples([(name, os.fspath(each) if is_path(each) else as_array(each)) for name, each in _by_input(data)])
    if comes_from(data, "tensorflow"):  # only the model can say whether its elements are batches
        rank = first_input_rank()
        return _drain(data, input_count, lambda array: array.ndim >= rank, calibrates)
    is_torch_dataset = comes_from(data, "torch") and not hasattr(data, "batch_sampler")
    batched = not is_torch_dataset and getattr(data, "batch_sampler", True) is not None
    return _drain(data, input_count, lambda _: batched, calibrates)
