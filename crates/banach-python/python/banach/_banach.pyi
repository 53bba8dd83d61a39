from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from ._options import Recipe
from ._rows import Inputs, Labelled

__all__ = [
    "VERSION",
    "Chunk",
    "Model",
    "answer",
    "census",
    "command",
    "conclude",
    "fit",
    "fit_chunks",
    "meet",
    "merge",
    "merge_censuses",
    "prepare",
    "rank",
]

_Floats: TypeAlias = NDArray[np.float64]
_Path: TypeAlias = str | PathLike[str]
_Listener: TypeAlias = Callable[[str | None], None]

VERSION: str

@final
class Model:
    def __new__(cls, contents: bytes) -> Self: ...
    @staticmethod
    def load(path: _Path) -> Model: ...
    def save(self, path: _Path) -> int: ...
    def export(
        self, path: _Path, format: str, double: bool, prefix: str
    ) -> tuple[list[Path], list[str]]: ...
    def scores(self, inputs: Inputs, threads: int) -> tuple[_Floats, list[str]]: ...
    def probabilities(self, inputs: Inputs, threads: int) -> tuple[_Floats, list[str]]: ...
    def classes(self, inputs: Inputs, threads: int) -> tuple[NDArray[np.uintp], list[str]]: ...
    def thresholded(self, negative: str, positive: str, sharpness: float) -> Model: ...
    def overview(self) -> str: ...
    def describe(self) -> str: ...
    def weights(self) -> _Floats: ...
    def centres(self) -> tuple[_Floats, NDArray[np.uint32], list[int]]: ...

@final
class Chunk:
    def __new__(cls, contents: bytes) -> Self: ...

@type_check_only
class Fitted(TypedDict):
    model: Model
    rounds: int
    warnings: list[str]
    shortfall: str | None
    interruption: BaseException | None

def command(arguments: Sequence[str]) -> int: ...
def fit(
    recipe: Recipe, rows: Labelled, validation: Labelled | None, threads: int, listener: _Listener
) -> Fitted: ...
def census(recipe: Recipe, rows: Labelled) -> tuple[bytes, list[str]]: ...
def merge_censuses(parts: Sequence[bytes]) -> bytes: ...
def prepare(recipe: Recipe, census: bytes, rows: Labelled) -> Chunk | None: ...
def answer(request: bytes, number: int, chunk: Chunk | None, threads: int) -> bytes: ...
def meet(request: bytes, block: bytes, chunk: Chunk | None, threads: int) -> bytes: ...
def rank(request: bytes, block: bytes, total: bytes) -> bytes: ...
def merge(replies: Sequence[bytes]) -> bytes: ...
def conclude(request: bytes, merged: bytes, threads: int, listener: _Listener) -> bytes: ...
def fit_chunks(
    recipe: Recipe, census: bytes, ask: Callable[[bytes, int | None], bytes], listener: _Listener
) -> Fitted: ...
