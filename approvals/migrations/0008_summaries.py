"""Adds each card's summary, and fills it from the past.

The filling repeats `services/summaries.py` on plain data, so that it keeps working whatever becomes of that module.
"""

import json
from functools import lru_cache
from hashlib import sha256
from itertools import groupby
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

ASKING = "requires_approval"
WAYS = ["incomplete", "blocked", "automatic", "covered", "asked"]
ROUTES = {"blocked": "blocked", "auto_candidate": "automatic", ASKING: "asked"}
INTERVENTIONS = {"reject", "request_evidence", "take_over", "stop"}


def fill(apps: Any, schema_editor: Any) -> None:
    Card, Event, Summary = (apps.get_model("approvals", name) for name in ("Card", "Event", "Summary"))

    @lru_cache(maxsize=64)
    def reaches(version: int) -> dict[str, str]:
        document = json.loads(apps.get_model("approvals", "MatrixVersion").objects.get(number=version).document)
        keys = ("tools", "environments", "agents", "effects", "when")
        return {
            rule["name"]: sha256(json.dumps([rule.get(key) for key in keys]).encode()).hexdigest()[:8]
            for rule in document["rules"]
        }

    cards = Card.objects.order_by("id").values_list("id", "created_at", "matrix_id", "state_text")
    batch = list(cards[:500])
    while batch:
        rows = Event.objects.filter(card__gte=batch[0][0], card__lte=batch[-1][0]).order_by("card_id", "seq")
        by_card = groupby(rows.values_list("card_id", "type", "data", "at"), key=lambda row: row[0])
        events = {card_id: [row[1:] for row in found] for card_id, found in by_card}
        summaries = []
        for card_id, created_at, version, state_text in batch:
            summary = Summary(card_id=card_id, submitted=int(created_at.timestamp()))
            follow(summary, events.get(card_id, []))
            conclude(summary, json.loads(state_text), reaches(version))
            summaries.append(summary)
        Summary.objects.bulk_create(summaries)
        batch = list(cards.filter(id__gt=batch[-1][0])[:500])


def follow(summary: Any, events: list[Any]) -> None:
    covered = {at for kind, _data, at in events if kind == "covered"}
    for kind, data, at in events:
        status, verdict = data.get("status"), data.get("decision")
        if kind in ("routed", "decided"):
            summary.waiting = status == ASKING and at not in covered
        if kind == "routed" and status in ROUTES:
            way = "covered" if status == ASKING and at in covered else ROUTES[status]
            summary.way = max(summary.way, way, key=WAYS.index)
        if summary.waiting:
            summary.way, summary.asked_at = "asked", summary.asked_at or at
        if kind == "expired" and not summary.expiry:
            unused = data["reason"] == "approval_expired"
            summary.expiry = "unused" if unused else "unanswered" if summary.waiting else "stuck"
        answers = verdict != "feedback" if status == "answered" else verdict in {"approve", *INTERVENTIONS}
        if answers and status != ASKING and summary.asked_at and summary.waited is None:
            summary.waited = max(0, int((at - summary.asked_at).total_seconds()))
        if verdict == "approve" and data.get("together"):
            summary.together += 1
        if (
            kind in ("edited", "outcome_unknown", "contradicted")
            or verdict in {"reject_result", "feedback", *INTERVENTIONS}
            or (kind == "reported" and data["result"] in ("failed", "unknown"))
        ):
            summary.ending = "trouble"


def conclude(summary: Any, state: dict[str, Any], reaches: dict[str, str]) -> None:
    demands = state["demands"]
    summary.waiting = state["status"] == ASKING
    summary.rules = json.dumps(
        {name: reaches.get(name, "") for name in sorted(each["rule"] for each in demands["requirements"])}
    )
    if summary.way == "asked":
        joined = {step.get("to") for clock in state.get("clocks", {}).values() for step in clock.get("fired", ())}
        summary.groups = json.dumps(sorted({each["reviewers"] for each in demands["requirements"]} | joined - {None}))
    succeeded = (state.get("outcome") or {}).get("result") == "succeeded"
    pending = demands.get("verify") and demands["effects"] != ["read_only"] and not state.get("judgement")
    if state.get("doubted_actions") or (succeeded and state.get("known") == "not_happened"):
        summary.ending = "trouble"
    elif succeeded and not (summary.ending or summary.expiry or state.get("standing") or pending):
        summary.ending = "well"


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0007_outbox"),
    ]

    operations = [
        migrations.CreateModel(
            name="Summary",
            fields=[
                (
                    "card",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="summary",
                        serialize=False,
                        to="approvals.card",
                    ),
                ),
                ("submitted", models.BigIntegerField(db_index=True)),
                ("way", models.CharField(default="incomplete", max_length=16)),
                ("rules", models.TextField(default="{}")),
                ("groups", models.TextField(default="[]")),
                ("asked_at", models.DateTimeField(null=True)),
                ("waiting", models.BooleanField(default=False)),
                ("waited", models.PositiveIntegerField(null=True)),
                ("expiry", models.CharField(blank=True, max_length=16)),
                ("ending", models.CharField(blank=True, max_length=16)),
                ("together", models.PositiveIntegerField(default=0)),
                ("timed", models.PositiveIntegerField(default=0)),
                ("hasty", models.PositiveIntegerField(default=0)),
                ("hasty_took", models.FloatField(default=0)),
                ("hasty_needed", models.FloatField(default=0)),
            ],
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
