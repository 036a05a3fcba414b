"""Working through a pile of files on all cores, in order and in flat memory."""

import os
import pickle
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from inkgrad.data.pictures import Picture, Source
from inkgrad.errors import DataError
from inkgrad.files import PathLike
from inkgrad.kernels.runtime.threads import work_alone
from inkgrad.reader.folders import Found, find_pictures

_MOST_THREADS = 8  # each holds a decoded page, and another waits for it
_DOCUMENTS = (".pdf", ".tif", ".tiff", "")  # what may have many pages; stdin has no suffix
_limit, _limit_lock, _limiters = ExitStack(), threading.Lock(), 0


def read_in_order[T](
    paths: Iterable[PathLike],
    read: Callable[[Picture, Found], T],
    failed: Callable[[Found, int, str], T],
    opener: Callable[[Source], Iterable[Picture]],
) -> Iterator[T]:
    """Yield `read(page, file)` for each page that `opener` gives, and `failed(file, page, cause)` for what fails.

    When the caller stops, or Ctrl-C is pressed, only the pages that are being read are finished.
    """

    def read_page(picture: Picture, file: Found) -> list[T]:
        try:
            with one_blas_thread():
                return [read(picture, file)]
        except DataError as error:
            return [failed(file, picture.page, str(error))]

    def page_tasks(file: Found) -> Iterator[Callable[[], list[T]]]:
        done = 0
        try:
            for picture in opener(file.open()):
                yield partial(read_page, picture, file)
                done += 1
        except DataError as error:
            failure = failed(file, done + 1, str(error))
            yield lambda: [failure]

    def read_file(file: Found) -> list[T]:
        return [result for task in page_tasks(file) for result in task()]

    def tasks() -> Iterator[Callable[[], list[T]]]:
        for file in find_pictures(paths):
            if Path(file.name).suffix.lower() in _DOCUMENTS:
                yield from page_tasks(file)  # decoded here, page by page, and shared out
            else:
                yield partial(read_file, file)

    for results in _run_ahead(tasks()):
        yield from results


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A page's matrices are small, and BLAS's other threads would spin on cores that other pages need.

    The limit is the whole process's, so it is lifted when the last thread that wants it is done.
    """
    global _limiters
    with _limit_lock:
        if not _limiters:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _limiters += 1
    try:
        yield
    finally:
        with _limit_lock:
            _limiters -= 1
            if not _limiters:
                _limit.close()


def _run_ahead[T](tasks: Iterator[Callable[[], T]]) -> Iterator[T]:
    first = list(islice(tasks, 2))
    if len(first) < 2:  # a single page has the kernels' threads to itself
        yield from (task() for task in first)
        return
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    pool = ThreadPoolExecutor(threads, initializer=work_alone)
    try:
        waiting: deque[Future[T]] = deque()
        for task in chain(first, tasks):
            waiting.append(pool.submit(task))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def after_all[T](items: Iterable[T], note: Callable[[T], object]) -> Iterator[T]:
    """Show every item to `note`, and only then yield the items. They wait on disk."""
    with tempfile.TemporaryFile() as spool:
        count = 0
        for item in items:
            note(item)
            pickle.dump(item, spool)
            count += 1
        spool.seek(0)
        for _ in range(count):
            yield pickle.load(spool)
