"""The cards that make a server's work heavy.

`python -m tests.system.overload.filling SCALE` stores them, for the server whose settings are in the environment.
"""

import os
import subprocess
import sys

import yaml

from tests.support import shop
from tests.support.paths import ROOT
from tests.system.benchmarks import history

PAST, LARGE, HALF_APPROVED, UNSETTLED = 15_000, 50, 2000, 5000
ROWS = 22_000
COSTLY_RULE = {
    "name": "known-addresses",
    "tools": ["mail.send"],
    "when": r'args.to.all(x, x.matches("^[\\w.+-]{1,64}@[\\pL\\d.-]{1,100}\\.example$"))',
    "route": "approval",
}


def card(tool, order, **args):
    """Without evidence, which would lie in the future once the server's clock has stepped back."""
    action = {"tool": tool, "args": {"order": order, **args}}
    return {"environment": "test", "action": action, "scope": {"targets": [f"orders/{order}"]}}


def fill(server, scale):
    """Returns each agent's token by its name."""
    history.fill(server, max(history.LIVED, int(PAST * scale)))
    matrix = yaml.safe_load(shop.MATRIX)
    matrix["tools"]["mail.send"] = {"effect": "reversible_write"}
    matrix["rules"].append(COSTLY_RULE)
    server.apply_matrix(yaml.safe_dump(matrix))
    names = ("large", "refunding", "doubtful", "mailing", "waiting", "first", "second", "witness")
    tokens = {name: server.add_agent(name, ["test"]) for name in names}
    command = [sys.executable, "-m", __name__, str(scale)]
    subprocess.run(command, env=server.environment, cwd=ROOT, check=True)
    return tokens


def _store(scale):
    from django.db import connection

    from admission.card.document import Card
    from admission.state.decision_input import Decision
    from approvals import models
    from approvals.cards import services
    from approvals.notify import dispatch

    def submit(agent, body):
        return services.submit(agents[agent], Card.parse(body)).card

    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous = OFF" if connection.vendor == "sqlite" else "SET synchronous_commit = off")
    agents, fay = {each.name: each for each in models.Agent.objects.all()}, models.User.objects.get(username="fay")
    for order in range(100_000, 100_000 + int(UNSETTLED * scale)):
        assert submit("doubtful", card("orders.note", order) | {"prior_effect": "unknown"}).state.unsettled
    for order in range(200_000, 200_000 + int(HALF_APPROVED * scale)):
        refund = submit("refunding", card("orders.refund", order, amount=900))
        vote = Decision.parse({"decision": "approve", "acknowledged": True, "digest": refund.state.digest})
        assert services.decide(refund.id, fay, vote).status == "requires_approval"
    rows = [{"id": number, "name": f"Customer {number}", "n": 1} for number in range(ROWS)]
    for order in range(300_000, 300_000 + LARGE):
        submit("large", card("orders.refund", order, amount=100, rows=rows))
    # What a running server's sweep would have done meanwhile. No card here shares a target, so none is blocked.
    models.Card.objects.update(has_new_claim=False)
    while dispatch.dispatch():
        pass


if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "approvals.config.settings"
    django.setup()
    _store(float(sys.argv[1]))
