"""A team whose matrix allows standing approvals and has spot checks."""

MATRIX = """
environments:
  default:
    effects: [read_only, reversible_write, external, unknown]
    targets: "*"
    read_paths: "*"
    modes: argv
    sandbox: full_access
    require: []
tools:
  "*": {effect: read_only}
  build: {effect: reversible_write}
groups: [on-call]
rules:
  - name: again
    tools: [build, look]
    route: approval
    independent: true
    standing_for: 1h
    escalate: [{after: 1h, to: on-call}]
  - {name: pair, tools: pair, route: approval, count: 2, standing_for: 1h}
  - {name: sampled, tools: sampled, route: auto, sample: 0.5}
"""


def call(tool="build", n=1):
    return {"action": {"tool": tool, "args": {"n": n}}, "scope": {"targets": "db/a"}}


class Team:
    def __init__(self, site):
        site.apply_matrix(MATRIX)
        self.site, self.bot, self.ada, self.ben = site, site.agent("bot"), site.person("ada"), site.person("ben")

    def give(self, card=None, lasts="1h", uses=20):
        card_id = self.bot.submit(card or call())["id"]
        return self.ada.decide(card_id, "approve", standing={"for": lasts, "uses": uses})

    def run(self, card, result="succeeded"):
        self.bot.preflight(card["id"])
        self.bot.report(card["id"], result)
