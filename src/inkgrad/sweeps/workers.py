"""Sharing out runs with joblib: in this process, over this computer's cores, or over a Dask cluster."""

import contextlib
import functools
import io
import os
import pickle
import secrets
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, NamedTuple

import cloudpickle
import joblib
import numpy as np
from numpy.typing import NDArray

from inkgrad import get_threads
from inkgrad.errors import InkgradError, require
from inkgrad.sweeps.own_code import is_yours, own_modules
from inkgrad.sweeps.trial import Extent, Outcome, Trials

_PATIENCE = 10  # seconds: to reach a scheduler, and for an idle process to wait for more work
_MOST_THREADS = 8  # of a cluster's worker; small networks gain nothing from more
_CACHED_FUNCTION = type(functools.cache(len))

_unpacked: dict[str, Trials] = {}  # in a worker: the sweep that it is working on


class Task(NamedTuple):
    key: str
    index_in_grid: int
    seed: int
    title: str


class Workers:
    def __init__(self, trials: Trials, jobs: int | None, on_cluster: bool) -> None:
        self.trials, self.jobs, self.on_cluster = trials, jobs, on_cluster
        self.token = secrets.token_hex(8)

    def run(self, tasks: Mapping[Task, Extent]) -> Generator[tuple[Task, Outcome]]:
        """Yield each task with its outcome, as it finishes."""
        jobs = min(self.jobs or joblib.cpu_count(), len(tasks))
        if not tasks or (jobs == 1 and not self.on_cluster):
            yield from (_attempt(self.trials, task, get_threads(), tasks[task]) for task in tasks)
            return
        threads = None if self.on_cluster else max(1, min(joblib.cpu_count() // jobs, get_threads()))
        parallel = joblib.Parallel(
            -1 if self.on_cluster else jobs,
            return_as="generator_unordered",
            batch_size=1,  # a finished run is saved at once
            # A new token makes new processes. Those of an earlier sweep would hold its modules and its folder.
            initializer=end_with_parent,
            initargs=(os.getpid(), self.token),
            idle_worker_timeout=_PATIENCE,
        )
        finished = parallel(
            joblib.delayed(_work)(self.token, self._parcel, task, threads, tasks[task]) for task in tasks
        )
        try:
            for result in finished:  # noqa: UP028 (it is closed below)
                yield result
        except joblib.externals.loky.BrokenProcessPool as error:
            raise InkgradError("a worker was killed, perhaps for lack of memory; try again with fewer jobs") from error
        finally:
            with warnings.catch_warnings(action="ignore"):  # that runs were cancelled
                finished.close()

    @functools.cached_property
    def _parcel(self) -> NDArray[np.uint8]:
        """The trials and their data, pickled once. Because it is an array, joblib also sends it only once."""
        # Your modules go by value, so that a worker runs the very code that is loaded here, and needs no copy of it.
        known = cloudpickle.list_registry_pickle_by_value()
        modules = [module for module in own_modules() if module.__name__ not in known]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            _Pickler(parcel := io.BytesIO()).dump(self.trials)
        except (pickle.PicklingError, TypeError) as error:
            raise InkgradError(f"build cannot be sent to other processes ({error}); jobs=1 runs it here") from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        return np.frombuffer(parcel.getbuffer(), np.uint8)


@contextlib.contextmanager
def connected(scheduler: str | None) -> Iterator[bool]:
    """Point joblib at a Dask scheduler, if there is one. Yields whether runs will go to a cluster."""
    if scheduler is None:
        yield type(joblib.parallel.get_active_backend()[0]).__name__ == "DaskDistributedBackend"
        return
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise InkgradError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client, joblib.parallel_config(backend="dask", wait_for_workers_timeout=_PATIENCE):
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError as error:
            raise InkgradError(f"the Dask scheduler at {scheduler} has no workers") from error
        yield True


def end_with_parent(parent: int, token: str) -> None:
    """A sweep that is killed cannot stop its workers, so each watches for that itself."""

    def watch() -> None:
        if sys.platform == "win32":
            import _winapi

            with contextlib.suppress(OSError):  # it has ended already
                _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE)
        else:
            while os.getppid() == parent:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _work(
    token: str, parcel: NDArray[np.uint8], task: Task, threads: int | None, extent: Extent
) -> tuple[Task, Outcome]:
    if (trials := _unpacked.get(token)) is None:
        _unpacked.clear()
        trials = _unpacked[token] = pickle.loads(parcel.data)
    threads = threads or min(require("distributed", "cluster").get_worker().state.nthreads, _MOST_THREADS)
    return _attempt(trials, task, threads, extent)


def _attempt(trials: Trials, task: Task, threads: int, extent: Extent) -> tuple[Task, Outcome]:
    try:
        return task, trials.run(task.index_in_grid, task.seed, threads, extent)
    except InkgradError as error:
        raise type(error)(f"{task.title}: {error}") from error
    except Exception as error:
        error.add_note(f"in the sweep's run with {task.title}")
        raise


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        """Lets `build` load its data through a `functools.cache`, which would otherwise be sent by name alone."""
        if isinstance(thing, _CACHED_FUNCTION):
            home = thing.__module__  # of the function inside, as in `load = functools.cache(datasets.mnist)`
            if is_yours(home) or getattr(sys.modules[home], getattr(thing, "__name__", ""), None) is not thing:
                return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)
