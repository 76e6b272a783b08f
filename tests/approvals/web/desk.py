"""A matrix and cards with which a person can take part in every way."""

import yaml

from tests.support.cards import matrix_with

REVIEW = {"kind": "review", "conclusion": "The cache causes the slow pages", "success_criteria": ["It explains Monday"]}
CHOICE = {
    "kind": "choice",
    "title": "How to migrate",
    "options": [
        {"id": "now", "label": "All at once", "tradeoffs": ["An hour offline"]},
        {"id": "slowly", "label": "Table by table", "tradeoffs": ["Takes a week"]},
    ],
}


def desk_matrix(*rules):
    large = {"tools": ["pay"], "when": "args.amount > 500", "route": "approval", "independent": True}
    matrix = yaml.safe_load(
        matrix_with(
            {"name": "two", "route": "approval", "count": 2, "tools": ["grave"]},
            {"name": "large", **large},
            {"name": "huge", "tools": ["pay"], "when": "args.amount > 9000", "route": "block"},
            *rules,
        )
    )
    matrix["environments"]["default"]["verify"] = True
    matrix["tools"]["*"]["editable"] = ["amount", "order", "text", "urgent", "tags"]
    return yaml.safe_dump(matrix)


def run(agent, person, body, result="succeeded"):
    """Takes a card as far as the agent's report."""
    card = agent.submit(body)
    person.decide(card["id"], "approve", acknowledged=True)
    agent.preflight(card["id"])
    agent.report(card["id"], result)
    return card
