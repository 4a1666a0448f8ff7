"""A pair of CUDA events."""

from tileloupe.kernels.cuda.device import Device


class CudaStopwatch:
    """A clock on the CUDA stream."""

    def __init__(self, device: Device) -> None:
        self._device, self._call = device, device.driver.call
        self._events = [self._call("cuEventCreate", 0) for _ in range(2)]

    def start(self) -> None:
        self._call("cuEventRecord", self._events[0], self._device.stream)

    def stop(self) -> float:
        self._call("cuEventRecord", self._events[1], self._device.stream)
        self._device.wait()
        return float(self._call("cuEventElapsedTime", *self._events))

    def close(self) -> None:
        while self._events:
            self._device.driver.release("cuEventDestroy", self._events.pop())
