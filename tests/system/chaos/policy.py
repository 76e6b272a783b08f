"""Who takes part, and the two matrices between which a run changes. Each tool has one rule, of the same name."""

import yaml

OWNER = "olga"
GROUPS = {"reviewers": ["ada", "ben", "cy"], "finance": ["ben", "cy", OWNER], "on-call": [OWNER]}
PEOPLE = sorted({person for members in GROUPS.values() for person in members})
AGENTS = [f"robot-{number}" for number in range(8)]

# Durations are seconds. The deadline is short so that abandoned cards do not pile up.
_USUAL = {"reviewers": "reviewers", "count": 1, "expire_after": 60, "valid_for": 60}


def _asking(**terms):
    return {"route": "approval"} | _USUAL | terms


LOOSE = {
    "harmless": {"route": "auto"},
    "single": _asking(),
    "pair": _asking(reviewers="finance", count=2, independent=True),
    "escalating": _asking(escalate=[{"after": 1}, {"after": 2, "to": "on-call"}]),
    "expiring": _asking(expire_after=2),
    "fleeting": _asking(valid_for=1),
    "routine": {"route": "auto"},
    "shifting": _asking(),
    "risky": _asking(),
}
STRICT = LOOSE | {"routine": _asking(), "shifting": _asking(count=2), "risky": {"route": "block"}}


def as_yaml(rules, label):
    """The label makes each version's text its own."""
    mild = [tool for tool, rule in LOOSE.items() if rule["route"] == "auto"]
    document = {
        "environments": {"default": {"effects": ["reversible_write", "irreversible_write"], "require": []}},
        "tools": {tool: {"effect": "reversible_write" if tool in mild else "irreversible_write"} for tool in rules},
        "groups": list(GROUPS),
        "defaults": _USUAL,
        "rules": [{"name": tool, "tools": [tool]} | rule for tool, rule in rules.items()],
    }
    return f"# {label}\n{yaml.safe_dump(document)}"
