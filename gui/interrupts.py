"""Letting Ctrl+C end a Qt event loop that a Python caller is waiting in."""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from PySide6.QtCore import QSocketNotifier
from shiboken6 import Shiboken


@contextmanager
def on_interrupt(end_loop: Callable[[], None]) -> Iterator[None]:
    """On Ctrl+C, call `end_loop`, and raise KeyboardInterrupt once the block has ended.

    Raised at once, it would only end whichever of Qt's callbacks is running. A handler that the
    program has set itself is left to do its own work.
    """
    interrupts: list[int] = []

    def handle(number: int, _frame: object) -> None:
        interrupts.append(number)
        end_loop()

    with ExitStack() as stack:
        # Python handles a signal only when it next runs, and an idle window runs no Python.
        reader, writer = map(stack.enter_context, socket.socketpair())
        writer.setblocking(False)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        stack.callback(Shiboken.delete, notifier)
        notifier.activated.connect(lambda: reader.recv(64))
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, handle))
        yield
    if interrupts:
        raise KeyboardInterrupt
