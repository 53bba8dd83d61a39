"""A fit's requests as task graphs. Dask schedules them, and recomputes whatever a worker loses."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias
from uuid import uuid4

import distributed

from .. import _banach
from .._frames import Data
from .._options import Progress, Recipe
from .._rows import Floats, read_inputs
from .._targets import Form, Kinds, Labelled, Targets, read_weights
from ._graph import Graph, Result

#: The native census, and its warnings.
Census: TypeAlias = tuple[bytes, list[str]]
#: One chunk of each of X, y and the weights.
Part: TypeAlias = tuple[Data, Data, Data]
ReadTargets: TypeAlias = Callable[[Data, Floats | None], Targets]

#: A request is copied into each task if that takes at most this many bytes in all.
_SMALL = 1 << 20


def kinds_in(part: Part, read_targets: ReadTargets) -> tuple[int, Kinds | None]:
    """The number of rows, and what their targets are."""
    _, y, weights = part
    return len(y), read_targets(y, read_weights(weights, y)).kinds if len(y) else None


@dataclass(frozen=True)
class Reader:
    """The tasks that read a part."""

    recipe: Recipe
    read_targets: ReadTargets
    form: Form

    def tally(self, total: int, number: int, part: Part) -> bytes:
        rows = self._read(number, part)
        return _banach.tally(self.recipe, rows, number, total) if rows else b""

    def census(self, tallies: list[bytes]) -> Census:
        return _banach.census(self.recipe, tallies)

    def prepare(self, census: Census, number: int, part: Part) -> _banach.Chunk | None:
        rows = self._read(number, part)
        return _banach.prepare(self.recipe, census[0], rows) if rows else None

    def _read(self, number: int, part: Part) -> Labelled | None:
        X, y, weights = part
        weights = read_weights(weights, y)
        if len(y) == 0 or (weights is not None and not weights.any()):
            return None
        inputs, targets = read_inputs(X, f"chunk {number + 1}"), self.read_targets(y, None)
        return Labelled(inputs, targets.columns, weights, None, self.form)


class _Watcher(Progress):
    """Shows a worker's search on the client, and ends it once the client has given up."""

    def __init__(self, verbose: bool | int, event: str) -> None:
        super().__init__(verbose, distributed.print)
        self._event = event
        self._next_look = time.monotonic() + 1.0

    def __call__(self, line: str | None) -> None:
        super().__call__(line)
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + 1.0
            if distributed.Event(self._event).is_set():
                raise distributed.CancelledError


def conclude(
    request: bytes, replies: list[bytes], threads: int, verbose: bool | int, event: str
) -> bytes:
    return _banach.conclude(request, replies, threads, _Watcher(verbose, event))


class Cluster:
    """Scaled chunks on the workers. `threads` is for each task, and 0 leaves that to Dask."""

    def __init__(self, chunks: list[Result], threads: int, verbose: bool | int) -> None:
        self._chunks = chunks
        self._threads = threads
        self._verbose = verbose
        self._event = f"banach-{uuid4().hex}"

    def ask(self, message: bytes, blocks: int | None) -> bytes:
        """The conclusion of a request, which is all that reaches the client."""
        graph, threads = Graph(), self._threads or 1
        small = len(message) * len(self._chunks) <= _SMALL
        request = message if small else graph.add(bytes, message)
        replies = [
            graph.add(_banach.answer, request, number, chunk, threads)
            for number, chunk in enumerate(self._chunks)
        ]
        if blocks is not None:
            count = min(blocks, len(replies))
            edges = [len(replies) * block // count for block in range(count + 1)]
            runs = [replies[start:end] for start, end in pairwise(edges)]
            replies = []
            for run in runs:
                block = graph.add(_banach.merge, graph.few(_banach.merge, run))
                shares = [
                    graph.add(_banach.meet, request, block, chunk, threads)
                    for chunk in self._chunks
                ]
                shares = graph.few(_banach.merge, shares)
                replies.append(graph.add(_banach.rank, request, block, shares))
        replies = graph.few(_banach.merge, replies)
        # Work on a sample runs alone, so it takes every core of its worker.
        options = self._threads, self._verbose, self._event
        [future] = graph.start(graph.add(conclude, request, replies, *options))
        try:
            return bytes(future.result())
        except KeyboardInterrupt:
            # Cancelling stops no task that has begun.
            distributed.Event(self._event).set()
            future.cancel()
            raise
