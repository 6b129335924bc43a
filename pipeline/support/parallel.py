"""Independent work, on threads or on a Dask cluster, with the same results either way."""

import contextlib
import contextvars
import functools
import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, Self, cast, overload

from pipeline.support.errors import HpccostError

_CONNECT_SECONDS = 10
_MOST_AT_ONCE = 2, 8  # here and on a cluster. Few, since each pricing holds per-job arrays on this machine

_client: contextvars.ContextVar[Any] = contextvars.ContextVar("client", default=None)
_stops: contextvars.ContextVar[tuple[threading.Event, ...]] = contextvars.ContextVar("stops", default=())


class _Pool(ThreadPoolExecutor):
    """Its tasks see the caller's cluster, and are told when their results are no longer wanted."""

    def __init__(self) -> None:
        super().__init__(_MOST_AT_ONCE[1] if _client.get() else min(_MOST_AT_ONCE[0], os.cpu_count() or 1))
        self.stop = threading.Event()

    def submit[Result](
        self, function: Callable[..., Result], /, *arguments: Any, **named: Any
    ) -> Future[Result]:
        context = contextvars.copy_context()
        context.run(_stops.set, (*_stops.get(), self.stop))
        return super().submit(context.run, functools.partial(function, *arguments, **named))


@contextlib.contextmanager
def threads() -> Iterator[ThreadPoolExecutor]:
    """For independent pricings. An error or Ctrl-C stops the rest."""
    pool = _Pool()
    try:
        yield pool
    except BaseException:
        pool.stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


class costly_property[Value](functools.cached_property[Value]):
    """A `cached_property` for which a second thread waits, and does not work it out too."""

    @overload
    def __get__(self, instance: None, owner: Any = None) -> Self: ...

    @overload
    def __get__(self, instance: object, owner: Any = None) -> Value: ...

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        held, key = vars(instance), f"{self.attrname} lock"
        try:
            with held.setdefault(key, threading.Lock()):
                return super().__get__(instance, owner)
        finally:
            held.pop(key, None)  # a lock cannot be copied or pickled


def stop_if_unwanted() -> None:
    """Long work calls this now and then, since Ctrl-C reaches only the main thread."""
    if any(stop.is_set() for stop in _stops.get()):
        raise CancelledError


def anywhere[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a pure function on the cluster, if there is one."""
    if (client := _client.get()) is None:
        return function(*arguments)
    future, done = submit(client, function, *arguments), threading.Event()
    future.add_done_callback(lambda _: done.set())
    while not done.wait(0.2):
        stop_if_unwanted()
    return cast(Result, future.result())


def submit(client: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    # As a partial, so that Dask does not search the arguments for tasks of its own.
    return client.submit(functools.partial(function, *arguments), pure=False)


@contextlib.contextmanager
def dask_cluster(address: str | None) -> Iterator[Any]:
    """Its client. Without an address, work stays on this machine."""
    if address is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise HpccostError('--dask needs Dask. In hpccost\'s folder, run: pip install ".[dask]"') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HpccostError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            logging.getLogger("hpccost").info("Waiting for the Dask cluster's first worker.")
        earlier = _client.set(client)
        try:
            yield client
        except (distributed.KilledWorker, CancelledError, ImportError) as error:
            raise HpccostError(
                f"The Dask cluster could not finish: {error}. Check that the scheduler is running and that "
                "its workers have this version of hpccost and 1 GB of memory for each thread."
            ) from error
        finally:
            _client.reset(earlier)
