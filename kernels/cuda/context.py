"""One CUDA device's context and a stream on it. It needs the driver, but no compiler."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any, Protocol, Self

from tileloupe.kernels.cuda.driver import CudaError, Driver


class OnStream(Protocol):
    """Anything that has a CUDA driver and a stream to queue work on."""

    @property
    def driver(self) -> Driver: ...

    @property
    def stream(self) -> Any: ...


class Context:
    """A device's primary CUDA context, and our one stream on it."""

    def __init__(self, driver: Driver, handle: Any) -> None:
        self.driver, self.ordinal = driver, int(handle)
        self.name = device_name(driver, handle)
        self._has_queued_work = False
        with ExitStack() as stack:
            # The primary context is the one that CuPy and PyTorch use too.
            self._context = driver.call("cuDevicePrimaryCtxRetain", handle)
            stack.callback(driver.release, "cuDevicePrimaryCtxRelease", handle)
            self.make_current()
            flags = driver.api.CUstream_flags.CU_STREAM_NON_BLOCKING
            self._stream = driver.call("cuStreamCreate", int(flags))
            stack.callback(driver.release, "cuStreamDestroy", self._stream)
            self._owned = stack.pop_all()

    @classmethod
    def on(cls, driver: Driver, ordinal: int) -> Self:
        """Open a device's context, leaving the caller's own context current."""
        with callers_context_kept(driver):
            return cls(driver, driver.call("cuDeviceGet", ordinal))

    def make_current(self) -> None:
        self.driver.call("cuCtxSetCurrent", self._context)

    def take_thread(self) -> Any:
        """Make the context current, and return what `give_thread_back` needs."""
        callers = self.driver.call("cuCtxGetCurrent")
        if int(callers) == int(self._context):
            return None
        self.make_current()
        return callers

    def give_thread_back(self, callers: Any) -> None:
        if callers is not None:
            self.driver.release("cuCtxSetCurrent", callers)

    @contextmanager
    def current(self) -> Iterator[None]:
        with callers_context_kept(self.driver):
            self.make_current()
            yield

    def current_for_release(self) -> AbstractContextManager[None]:
        """Like `current`, but it does nothing after a fault, so that clean-up can go on."""
        return nullcontext() if self.driver.fault else self.current()

    @property
    def stream(self) -> Any:
        """The one stream. Whoever asks for it is taken to queue work on it."""
        self.note_queued_work()
        return self._stream

    def note_queued_work(self) -> None:
        self._has_queued_work = True

    def wait(self) -> None:
        """Wait for the stream.

        An idle one costs no call, so a failed CUDA cannot fail GL's frames.
        """
        if self._has_queued_work:
            self._has_queued_work = False
            self.driver.call("cuStreamSynchronize", self._stream)

    def wait_before_release(self) -> None:
        with suppress(CudaError):
            self.wait()

    def close(self) -> None:
        self._owned.close()


def device_name(driver: Driver, handle: Any) -> str:
    raw_name: bytes = driver.call("cuDeviceGetName", 256, handle)
    return raw_name.partition(b"\0")[0].decode(errors="replace")


@contextmanager
def callers_context_kept(driver: Driver, even_if_none: bool = True) -> Iterator[None]:
    """Restore the current context afterwards. CuPy and PyTorch take it for their current device."""
    context = driver.call("cuCtxGetCurrent")
    try:
        yield
    finally:
        if even_if_none or int(context):
            driver.release("cuCtxSetCurrent", context)
