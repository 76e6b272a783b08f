"""Writes the history, one JSON record a line, and paces the run by its operations."""

import json
import threading
import time


class Abandoned(Exception):
    """The run has failed elsewhere, so this thread ends too."""


class Recorder:
    def __init__(self, path):
        self.operations = 0
        self.finishing = threading.Event()
        """Nothing new is begun."""
        self.abandoned = threading.Event()
        self._file = path.open("w", buffering=1)
        self._lock = threading.Lock()

    def write(self, record_type, **fields):
        line = json.dumps({"type": record_type} | fields, separators=(",", ":"))
        with self._lock:
            self._file.write(line + "\n")
            self.operations += record_type == "operation"

    def operation(self, kind, who, sent, **fields):
        self.write("operation", kind=kind, who=who, sent=sent, ended=time.time(), **fields)

    def fault(self, kind, began, *, outage=False):
        """During an outage, nothing is expected to happen on time."""
        self.write("fault", kind=kind, began=began, ended=time.time(), outage=outage)

    def sleep(self, seconds):
        if self.abandoned.wait(seconds):
            raise Abandoned

    def let_pass(self, operations):
        """Returns False if the run is finishing. By operations, so that a slow machine still works between faults."""
        goal = self.operations + operations
        while self.operations < goal and not self.finishing.is_set():
            self.sleep(0.05)
        return not self.finishing.is_set()

    def close(self):
        self._file.close()
