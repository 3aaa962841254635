"""A distributed, sharded data loader. docs/python.md is the manual."""

from ._batch import Batch
from ._dataset import Dataset
from ._errors import ArgumentError, DataError, Error, MismatchError, StorageError, Timeout
from ._fields import Field
from ._image import Image
from ._library import version as _version
from ._loader import Loader
from ._ranks import Ranks
from ._sampler import Sampler, Sampling
from ._stopper import Stopper
from ._transform import Sample
from ._writer import Writer

__version__ = _version()

__all__ = [
    "ArgumentError",
    "Batch",
    "DataError",
    "Dataset",
    "Error",
    "Field",
    "Image",
    "Loader",
    "MismatchError",
    "Ranks",
    "Sample",
    "Sampler",
    "Sampling",
    "Stopper",
    "StorageError",
    "Timeout",
    "Writer",
]
