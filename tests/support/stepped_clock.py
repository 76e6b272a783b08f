"""A wall clock that a test can step, for the processes of one server. The machine's own clock is left alone."""

import time

# Python imports a module of this name at its start. time-machine leaves the monotonic clock alone, as a real step does.
_SITECUSTOMIZE = """
import pathlib, threading, time
import time_machine

def follow(path=pathlib.Path(__file__).with_name("offset")):
    offset = float(path.read_text())
    traveller = time_machine.travel(time.time() + offset).start()
    time.time()

    def keep_following(offset):
        while True:
            time.sleep(0.01)
            if (wanted := float(path.read_text())) != offset:
                traveller.shift(wanted - offset)
                offset = wanted

    threading.Thread(target=keep_following, args=[offset], daemon=True).start()

follow()
"""


class SteppedClock:
    """Shifts the time that the server's processes see. Make it before the server starts."""

    def __init__(self, server):
        self._directory, self._offset = server.directory / "clock", 0
        self._directory.mkdir()
        (self._directory / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        self._publish()
        server.settings["PYTHONPATH"] = str(self._directory)

    def step(self, seconds):
        self._offset += seconds
        self._publish()
        time.sleep(0.1)

    def _publish(self):
        (partial := self._directory / "offset.partial").write_text(str(self._offset))
        partial.replace(self._directory / "offset")
