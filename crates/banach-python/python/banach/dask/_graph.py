"""Task graphs, written out directly: a fit sends dozens, and `delayed` is slow to build them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias
from uuid import uuid4

from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef
from distributed import get_client

#: A task of a graph, or a `Future`.
Result: TypeAlias = Any

#: The results that one task merges.
_FAN_IN = 64


def _run(function: Callable[..., Any], *arguments: Any) -> Any:
    """The call. Rust's panic is no `Exception`, and would leave the client waiting for ever."""
    try:
        return function(*arguments)
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        raise RuntimeError(f"a fault in banach: {error}") from None


class Graph:
    def __init__(self) -> None:
        self._name = uuid4().hex
        self._tasks: dict[tuple[str, int], Any] = {}

    def add(self, function: Callable[..., Any], *arguments: Any) -> Result:
        """A call, whose arguments may be results or lists of them."""
        key = (f"{function.__name__}-{self._name}", len(self._tasks))
        given = (List(*item) if isinstance(item, list) else item for item in arguments)
        self._tasks[key] = Task(key, _run, function, *given)
        return TaskRef(key)

    def few(self, merge: Callable[[list[Any]], Any], parts: Sequence[Result]) -> list[Result]:
        """The parts, merged until one task can take them, whichever of their tasks ends first."""
        while len(parts) > _FAN_IN:
            runs = (parts[start : start + _FAN_IN] for start in range(0, len(parts), _FAN_IN))
            parts = [self.add(merge, list(run)) for run in runs]
        return list(parts)

    def start(self, *results: Result) -> list[Result]:
        """A `Future` for each of these tasks."""
        # `Client.get` would first hash every task.
        graph = HighLevelGraph.from_collections(self._name, self._tasks)
        wanted = [Delayed(result.key, graph, layer=self._name) for result in results]
        return list(get_client().compute(wanted, optimize_graph=False))
