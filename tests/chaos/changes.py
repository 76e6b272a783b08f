"""Changes the matrix and the stop switch, with the commands that an operator would use."""

import itertools
import time

from tests.chaos import policy
from tests.support.process import PATIENCE


class Operator:
    def __init__(self, installation, recorder, random):
        self._installation, self._recorder, self._random = installation, recorder, random
        self._numbers = itertools.count()
        self._matrices = itertools.cycle([policy.LOOSE, policy.STRICT])
        self.rounds = 0

    def keep_changing(self, crowd, pace):
        while self._recorder.let_pass(pace):
            self.change_matrix()
            if self._recorder.let_pass(pace):
                self._stop_for_a_while(crowd)
                self.rounds += 1

    def change_matrix(self):
        rules, path = next(self._matrices), self._installation.directory / "matrix.yaml"
        source = policy.as_yaml(rules, f"Change {next(self._numbers)}")
        path.write_text(source)
        self._command("publish", {"rules": rules, "source": source}, "matrix", "apply", path)

    def _stop_for_a_while(self, crowd):
        agent = self._random.choice(policy.AGENTS)
        scope = self._random.choice([{}, {"agent": agent}])
        options, reason = [f"--agent={agent}"] if scope else [], f"Drill {next(self._numbers)}"
        # So that at least one card that could be admitted meets the switch.
        errand = crowd.errand(agent, "harmless")
        errand.submit()
        self._command("pause", scope | {"reason": reason}, "pause", *options, "--reason", reason)
        if errand.state:
            errand.preflight()
        self._recorder.sleep(self._random.uniform(0.1, 0.6))
        self._command("resume", scope, "resume", *options)

    def _command(self, kind, request, *args):
        """One operation, however often the lost database makes it start again."""
        sent = time.time()
        while True:
            try:
                self._installation.command(*args)
                break
            except AssertionError:
                if time.time() > sent + 2 * PATIENCE:
                    raise
                self._recorder.sleep(0.5)
        self._recorder.operation(kind, "operator", sent, card=None, request=request, status=200)
