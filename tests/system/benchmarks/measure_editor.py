"""The editor's pages, with as many rules as a matrix may hold."""

import re
import time

import yaml

from admission.base.limits import RULES

TOOLS = 500
RULE = "/matrix/draft/rule?name=rule-7"


def largest_matrix():
    """No condition changes a route. That is the slow case, since a cell must then try them in every combination."""
    tools = [f"service{number}.write" for number in range(TOOLS)]
    rules = [
        {"name": f"rule-{n}", "tools": [tools[n % TOOLS]], "when": f"args.amount > {n}", "route": "approval"}
        for n in range(RULES)
    ]
    environments = {name: {"effects": ["reversible_write"], "require": []} for name in ("test", "staging", "live")}
    catalogue = {tool: {"effect": "reversible_write"} for tool in tools}
    return yaml.safe_dump({"environments": environments, "tools": catalogue, "rules": rules})


def measure(server):
    server.start().apply_matrix(largest_matrix())
    server.add_user("root", admin=True)
    http = server.person("root").http

    def processor_time():
        return sum(sum(each.cpu_times()[:2]) for each in server.family())

    def timed(path, data=None):
        started, used = time.perf_counter(), processor_time()
        response = http.post(path, data=data) if data else http.get(path)
        assert response.status_code == (302 if data else 200), response.text
        return f"{time.perf_counter() - started:.2f} s, {processor_time() - used:.2f} s of processor time"

    yield "The grid, first time", timed("/matrix")
    yield "The grid again", timed("/matrix")
    for count, label in ((2, "Saving a rule, first time"), (3, "Saving a rule again")):
        seen = re.search(r'name="seen" value="(\w+)"', http.get(RULE).text)[1]
        typed = {"seen": seen, "name": "rule-7", "tools": "service7.write", "route": "approval", "count": count}
        yield label, timed(RULE, typed)
    yield "The draft's grid", timed("/matrix/draft")
    yield "Review and publish", timed("/matrix/draft/review")
