"""The points at which the workers of a fit must keep in step."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tritonboost.backends.collectives import Collectives
from tritonboost.data.raw import RawSet
from tritonboost.data.sets import CheckedSet, Reading, check_set
from tritonboost.data.shard import Value
from tritonboost.training.monitoring import Monitoring
from tritonboost.training.run import Run


class Workers:
    """The steps that keep workers in agreement: trivial here, for one process alone.

    `GroupWorkers` implements them for a process group.
    """

    collectives = Collectives()  # for the backend
    process_group: Any = None

    @contextmanager
    def together(self) -> Iterator[None]:
        """A context whose errors are raised on every worker. Call no collective inside it."""
        yield

    def agree(self, settings: Mapping[str, Any]) -> None:
        """Raise an error that names the first of these settings in which the workers differ."""

    def gather(self, value: Value) -> list[Value]:
        """Every worker's value, by rank."""
        return [value]

    def check_set(self, raw: RawSet, reading: Reading) -> CheckedSet:
        """Read and check a set, of which `raw` holds this worker's rows."""
        return check_set(raw, reading)

    def share_run(self, run: Run) -> Run:
        """Check that all workers have the same run, and adapt it to their number."""
        return run

    def share_monitoring(self, monitoring: Monitoring) -> Monitoring:
        """Make all workers stop in the same round, and only one of them print."""
        return monitoring
