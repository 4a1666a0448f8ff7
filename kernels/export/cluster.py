"""Spreading a batch over a Dask cluster, whose workers see the same files at the same paths."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from tileloupe.kernels.chain.steps import Chain, enabled_steps
from tileloupe.kernels.chain.syntax import format_step, parse_chain
from tileloupe.kernels.chain.user_kernel import UserFilter, catalog_with
from tileloupe.kernels.export.batch import OnEnded, OnTaskProgress, Outcome, Task, failed, run_task
from tileloupe.tiles.background import in_background, result_of
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.paths import exists

_CONNECT_TIMEOUT_S = 10


def run_on_cluster(
    address: str,
    tasks: Sequence[Task],
    chain: Chain,
    token: Token,
    _on_progress: OnTaskProgress,
    on_ended: OnEnded,
) -> Iterator[Outcome]:
    """Run tasks on a Dask cluster. If a worker dies, the others take over its files."""
    try:
        import distributed
    except ImportError as error:
        raise TileloupeError('--scheduler needs Dask; pip install "tileloupe[dask]"') from error
    for logger in ("distributed", "distributed.client"):  # Dask gives each a level of its own.
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TileloupeError(f"cannot reach the scheduler at {address}: {error}") from error
    steps, batch = enabled_steps(chain), uuid4().hex
    kernels = tuple(step.filter.path for step in steps if isinstance(step.filter, UserFilter))
    recipe = batch, tuple(map(format_step, steps)), kernels
    with client:
        waiting = {
            client.submit(
                _RemoteTask(_for_worker(task), recipe), key=f"tileloupe-{batch}-{number}"
            ): task
            for number, task in enumerate(tasks)
        }
        ended = dask.as_completed(list(waiting), loop=client.loop)
        while waiting:
            # Dask's own waits are made in a worker, so that Ctrl+C need not interrupt them.
            future = result_of(in_background(partial(next, ended)))
            token.check()
            task = waiting.pop(future)
            try:
                outcome = replace(result_of(in_background(future.result)), task=task)
            except dask.KilledWorker:
                outcome = Outcome(task, failure=f"{task.input}: every worker that took it has died")
            except Exception as error:
                outcome = failed(task, error)
            on_ended(outcome)
            yield outcome


def _for_worker(task: Task) -> Task:
    # A worker may die just after its output has appeared. The next must be free to replace that.
    overwrite = task.options.overwrite or not exists(task.output)
    return replace(
        task,
        input=task.input.absolute(),
        output=task.output.absolute(),
        options=replace(task.options, overwrite=overwrite),
    )


class _RemoteTask:
    """A task and its written chain, as a callable that Dask can send to a worker."""

    def __init__(self, task: Task, recipe: tuple[str, tuple[str, ...], tuple[Path, ...]]) -> None:
        self._task, self._recipe = task, recipe

    def __call__(self) -> Outcome:
        return run_task(self._task, _chain(*self._recipe))


@lru_cache(maxsize=2)
def _chain(_batch: str, filters: tuple[str, ...], kernels: tuple[Path, ...]) -> Chain:
    """Parse a chain once for each batch, since the files that it names may change in between."""
    return parse_chain(filters, catalog_with(kernels))
