"""Forwards one of the program's output streams as it comes, and buffers its end for the report."""

import os
import select
import signal
import threading
from collections.abc import Collection

from secondkey_client._runner.secrets import masked

TAIL_BYTES = 4096
# Buffered before the tail, so that a secret which straddles its start is still recognised.
_LEAD_BYTES = 8192
_BLOCK = 1 << 16
_MAX_PIPE_BYTES = 1 << 20


class Stream:
    def __init__(self, name: str, source: int, destination: int, secrets: Collection[bytes]) -> None:
        """Takes `source` over, and closes it."""
        self._name, self._source, self._destination, self._secrets = name, source, destination, secrets
        self._buffer_size = TAIL_BYTES + max([_LEAD_BYTES, *map(len, secrets)])
        self._buffer, self._size = b"", 0
        self._writers_gone = threading.Event()
        self._is_whole = False
        # Each stream has a thread, because a write can block for as long as its reader likes.
        self._thread = threading.Thread(target=self._pass_on, daemon=True)
        self._thread.start()

    def drain(self, timeout: float | None) -> None:
        """Waits for the rest of the output. Call it once the process tree is gone."""
        self._writers_gone.set()
        self._thread.join(timeout)

    @property
    def is_truncated(self) -> bool:
        return self._size > TAIL_BYTES or not self._is_whole

    def tail(self) -> str:
        """Returns the masked end of the stream under a heading that says how much it is, or "" for no output."""
        if not (tail := masked(self._buffer, self._secrets)[-TAIL_BYTES:]):
            return ""
        extent = f", the last {len(tail):,} of {self._size:,} bytes read" if self.is_truncated else ""
        return f"{self._name}{extent}:\n{tail.decode(errors='replace')}"

    def _pass_on(self) -> None:
        # A signal delivered to this thread would leave the main thread asleep, and the program running.
        handled = [number for number in signal.valid_signals() if callable(signal.getsignal(number))]
        signal.pthread_sigmask(signal.SIG_BLOCK, handled)
        try:
            # The pipe may never close: a process outside the tree, such as ssh's master, can have been handed it.
            left = _MAX_PIPE_BYTES
            while left > 0:
                is_last = self._writers_gone.is_set()
                if select.select([self._source], [], [], 0 if is_last else 0.1)[0]:
                    if not (block := os.read(self._source, _BLOCK)):
                        break
                    left -= len(block) if is_last else 0
                    self._buffer, self._size = (self._buffer + block)[-self._buffer_size :], self._size + len(block)
                    self._write(block)
                elif is_last:
                    break
            self._is_whole = left > 0
        except OSError:
            pass  # Nobody can take the output. Closing the pipe tells the program so, as it would learn without us.
        finally:
            os.close(self._source)

    def _write(self, block: bytes) -> None:
        while block:
            try:
                block = block[os.write(self._destination, block) :]
            except BlockingIOError:
                select.select([], [self._destination], [])
