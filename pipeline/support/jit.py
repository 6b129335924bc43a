"""Compilation of the few loops that cannot be vectorised."""

import contextlib
import functools
import logging
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

_INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}


@functools.cache
def _announce() -> None:
    logging.getLogger("hpccost").info("Compiling the fast loops; this takes a few seconds on the first run.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())


class _OptionalCache(caching.FunctionCache):  # type: ignore[misc]
    """A compile cache that ignores a full disk. The next run then compiles again."""

    def load_overload(self, signature: object, context: object) -> object:
        """Numba would first set up its whole compiler, which is slow. Stored code needs only the runtime."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: object, codegen: object) -> object:
        """Numba watches only the kernel's own file, and a kernel may call steps in the files beside and below it."""
        beside = sorted(Path(self._py_func.__code__.co_filename).parent.rglob("*.py"))
        return super()._index_key(signature, codegen), zlib.crc32(b"".join(map(Path.read_bytes, beside)))

    @contextlib.contextmanager
    def _guard_against_spurious_io_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            # The index is saved first, and may now point to the machine code of an older version.
            with contextlib.suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code for later runs.

    The cache notices changes only in the function's folder and below, so a kernel calls nothing elsewhere.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    try:
        compiled._cache = _OptionalCache(function)
    except RuntimeError, OSError:  # neither the install nor the home folder is writable
        logging.getLogger("hpccost").debug("No writable cache for %s", function.__name__)
    return cast(Function, compiled)


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper that only kernels call. It has no Python entry point, which makes it quicker to compile."""
    return cast(Function, numba.njit(**_INNER)(function))


def _widened(kind: Any) -> Any:
    if isinstance(kind, numba.types.BaseAnonymousTuple):
        return numba.types.Tuple(list(map(_widened, kind)))
    return numba.int64 if isinstance(kind, numba.types.Integer) else numba.types.unliteral(kind)


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """An `inner` that makes no array. It is inlined without reference counts, so arguments cost nothing."""
    compiled = numba.njit(**_INNER, _nrt=False, forceinline=True)(function)
    # Numba would compile it again for each constant and each width of integer that it is called with.
    typed = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: typed(tuple(map(_widened, kinds)), named)
    return cast(Function, compiled)
