"""Cards as CSV and as JSON, a batch at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from admission import erasure, jsontext
from admission.times import format_moment
from approvals.display import erasures
from approvals.models import Card, StandingApproval
from approvals.selectors import history, standing

Batches = Iterable[list[Card]]

_COLUMNS = (
    *("id", "submitted_at", "agent", "environment", "kind", "tool", "title", "run", "status"),
    *("decided_by", "decisions", "outcome", "acceptance", "arguments", "covered_by", "standing_approval", "erased"),
)
# A spreadsheet runs what begins with one of these. In some locales it also splits a line at each semicolon.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"\u00a0\u3000]*[-=+@\uff0d\uff1d\uff0b\uff20])")
# It would round these, or make a date or a truth value of them.
_CONVERTED = re.compile(
    r"\s*([.$(]?\d|(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\W?\d)", re.I
)


def as_json(batches: Batches) -> Iterator[str]:
    """A download that was cut off lacks the last bracket, so no parser takes it for the whole."""
    yield "["
    for number, batch in enumerate(batches):
        covers = standing.covering(batch)
        records = (_record(card, covers.get(card)) for card in batch)
        yield ("," if number else "") + ",".join(f"\n{jsontext.dumps(each)}" for each in records)
    yield "\n]\n"


def as_csv(batches: Batches) -> Iterator[str]:
    # Without the mark, Excel does not read UTF-8.
    yield "\ufeff" + _lines([_COLUMNS])
    for batch in batches:
        covers = standing.covering(batch)
        yield _lines(_row(card, covers.get(card)) for card in batch)


def _record(card: Card, cover: StandingApproval | None) -> dict[str, Any]:
    state = card.state
    return {
        "id": str(card.id),
        "submitted_at": format_moment(card.created_at),
        "agent": card.agent.name,
        "status": state.status,
        "revision": state.revision,
        "edited_by": state.editors,
        "card": card.content.value,
        "erased": erasures.plain(state.erasure),
        "decisions": [
            {"decision": each.verdict, "by": each.by.username, "reason": each.reason, "at": format_moment(each.at)}
            | {"revision": each.revision, **each.details}
            for each in card.decisions.all()
        ],
        "covered_by": cover and {"standing": cover.id, "by": cover.facts.by, "card": str(cover.card_id)},
        "admitted_at": format_moment(state.admission.at) if state.admission else None,
        "outcome": state.outcome.result if state.outcome else None,
        "unsettled": state.unsettled,
        "acceptance": state.acceptance,
    }


def _row(card: Card, cover: StandingApproval | None) -> list[str]:
    body, decisions = card.body, card.decisions.all()
    texts = [
        *(card.agent.name, card.environment, card.kind, card.tool, body.title or "", card.run, card.status),
        ", ".join(history.deciders(card)),
        "\n".join(f"{each.by.username}: {each.verdict}. {each.reason}".strip() for each in decisions),
        card.result,
        card.state.acceptance or "",
    ]
    # Still the same JSON: a semicolon can stand only inside a text.
    arguments = jsontext.dumps(body.subject.args).replace(";", "\\u003b")
    erased = ""
    if gone := card.state.erasure:
        why = f"{erasures.sentence(gone.by, gone.days)}, {format_moment(gone.at)}. {gone.reason}"
        arguments, erased = erasure.GONE, _as_text(why.strip())
    covered = map(_as_text, (cover.facts.by, cover.id) if cover else ("", ""))
    return [str(card.id), format_moment(card.created_at), *map(_as_text, texts), arguments, *covered, erased]


def _as_text(text: str) -> str:
    return ("'" if _CONVERTED.match(text) else "") + _FORMULA.sub(r"\1'", text)


def _lines(rows: Iterable[Iterable[str]]) -> str:
    csv.writer(buffer := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    return buffer.getvalue()
