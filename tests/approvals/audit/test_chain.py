"""Whoever changes a record, in the database or in an export, is caught."""

import io
import json
from contextlib import contextmanager

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from admission.card.lifecycle import Status
from approvals.audit import chain, checkpoints, exports, linking, reading, verify
from approvals.audit.chain import Broken, Walk
from approvals.core import audit_entries
from approvals.models import (
    ActionBlock,
    ActionHistory,
    Admission,
    Agent,
    Card,
    ChainHead,
    ChainLink,
    Content,
    Decision,
    Event,
    MatrixVersion,
    OutboxEntry,
    Outcome,
    Revision,
    append_only,
)
from approvals.models.cards import seal_of
from approvals.notify import dispatch
from approvals.operations import installation, key_rotation
from approvals.operations.backups import invalidation
from tests.support.shop import note, refund


@pytest.fixture
def card(shop, monkeypatch):
    """A refund that ran, among other records, all linked."""
    monkeypatch.setattr(reading, "BATCH", 7)
    monkeypatch.setattr(exports, "CHECKPOINT_EVERY", 5)
    card_id = shop.admitted(refund(title="Ünïcode \u2028 \x85 and a\nline break"))
    shop.bot.report(card_id, "succeeded")
    shop.waiting(note())
    dispatch.dispatch_backlog()
    return card_id


@contextmanager
def as_the_database_s_owner():
    if connection.vendor == "postgresql":
        connection.check_constraints()
    append_only.lift()
    yield


@contextmanager
def tampering_that_is_undone():
    """Lets one test try several changes on the same records, which take longer to make than to verify."""
    with transaction.atomic(), as_the_database_s_owner():
        yield
        transaction.set_rollback(True)


def position_of(event_type):
    return ChainLink.objects.filter(event__type=event_type).earliest("position").position


def fault_in_database(kept=()):
    with pytest.raises(Broken) as caught:
        verify.verify(Walk(list(kept)))
    return str(caught.value)


def exported():
    return [json.loads(line) for line in exports.lines()]


def check_export(lines, keys=(), kept=()):
    trusted = keys or [checkpoints.own_key()]
    return exports.verify(io.BytesIO("\n".join(map(json.dumps, lines)).encode()), Walk(list(kept)), trusted)


def fault_in_export(lines, keys=(), kept=()):
    with pytest.raises(Broken) as caught:
        check_export(lines, keys, kept)
    return str(caught.value)


def index_of(lines, event_type):
    return next(at for at, line in enumerate(lines) if line.get("entry", {}).get("type") == event_type)


def rehash(lines):
    previous = chain.START
    for position, line in enumerate((each for each in lines if "entry" in each), 1):
        line |= {"position": position, "digest": audit_entries.digest(line["entry"])}
        line["hash"] = previous = chain.link(previous, position, line["digest"])


def rewrite_arguments(card_id, **more):
    content = Card.objects.get(id=card_id).content
    text = content.text.replace('"amount":100', '"amount":400')
    assert text != content.text
    columns = {name: make(content, text) for name, make in more.items()}
    Content.objects.filter(id=content.id).update(text=text, **columns)
    return content


def copy_of(row, **changes):
    row.pk, row._state.adding = None, True
    for name, value in changes.items():
        setattr(row, name, value)
    row.save()
    return row


def test_an_untouched_log_is_whole_in_both_forms(card):
    verify.verify(walk := Walk())
    head, key = check_export(exported(), [checkpoints.own_key()])
    assert (walk.position, head.position, key) == (Event.objects.count(), walk.position, checkpoints.own_key())


def test_the_export_says_who_allowed_which_arguments(card):
    lines = exported()
    submitted, decided, admitted = (lines[index_of(lines, each)] for each in ("submitted", "decided", "admitted"))
    [content], [decision], [admission] = (
        submitted["contents"],
        decided["entry"]["records"],
        admitted["entry"]["records"],
    )
    assert json.loads(content["text"])["action"]["args"] == {"order": 7, "amount": 100}
    assert (decision["by"], admission["approvers"]) == ("ada", ["ada"])
    assert decision["revision_content"] == admission["revision_content"] == content["seal"]


CHANGES = {
    "an event's actor": ("decided", lambda: Event.objects.filter(type="decided").update(actor="eve")),
    "an event's data": ("submitted", lambda: Event.objects.filter(type="submitted").update(data=[{}])),
    "a decision's reason": ("decided", lambda: Decision.objects.update(reason="Looked fine")),
    "a decision's verdict": ("decided", lambda: Decision.objects.update(verdict="reject")),
    "a deleted decision": ("decided", lambda: Decision.objects.all().delete()),
    "a second decision": ("decided", lambda: copy_of(Decision.objects.get(), ballot=9)),
    "the approvers": ("admitted", lambda: Admission.objects.update(approvers=["eve"])),
    "an outcome": ("reported", lambda: Outcome.objects.update(result="failed")),
    "a revision's digest": ("submitted", lambda: Revision.objects.update(digest="0")),
    "the matrix": ("matrix_published", lambda: MatrixVersion.objects.update(document="{}")),
    "the card's agent": ("submitted", lambda: Card.objects.update(agent=Agent.objects.create(name="other"))),
}


def test_a_change_in_a_table_names_its_record(card):
    for what, (event_type, change) in CHANGES.items():
        with tampering_that_is_undone():
            change()
            assert fault_in_database().startswith(f"Record {position_of(event_type)} ('{event_type}'"), what
    verify.verify(Walk())


def test_changed_arguments_are_caught(card):
    named = f"Record {position_of('submitted')} ('submitted' on card '{card}')"
    for more in [
        {},
        {"seal": lambda content, text: seal_of(content.salt, text)},
        {"erased_by": lambda *_: Event.objects.get(type="decided")},
    ]:
        with tampering_that_is_undone():
            rewrite_arguments(card, **more)
            assert fault_in_database().startswith(named), list(more)


def test_arguments_that_were_changed_only_while_a_person_looked_are_caught(shop):
    card_id = shop.waiting()
    with as_the_database_s_owner():
        true = rewrite_arguments(card_id)
        shop.approve(card_id)
        Content.objects.filter(id=true.id).update(text=true.text)
    dispatch.dispatch_backlog()
    assert fault_in_database().startswith(f"Record {position_of('decided')} ")


def test_a_card_that_points_at_other_content_is_caught(card):
    Card.objects.filter(id=card).update(content=copy_of(Card.objects.get(id=card).content))
    assert fault_in_database().startswith(f"Card {card} does not match")


def test_votes_that_were_forged_in_the_card_s_row_are_caught_once_spent(shop):
    honest, forged = shop.approved(refund(order=1)), shop.waiting(refund(order=2))
    state = Card.objects.get(id=honest).state
    theirs = {name: getattr(state, name) for name in ("status", "votes", "granted_at", "valid_until")}
    text = Card.objects.get(id=forged).state.model_copy(update=theirs).model_dump_json()
    Card.objects.filter(id=forged).update(state_text=text, status="approved", votes=1)
    shop.bot.preflight(forged)
    assert fault_in_database() == f"Card {forged} was admitted on an approval that is not recorded."


def test_a_true_vote_that_was_copied_in_the_card_s_row_counts_once(shop):
    card_id = shop.waiting(refund(900))
    shop.approve(card_id, shop.site.person("fay", ["finance"]))
    state = Card.objects.get(id=card_id).state
    text = state.model_copy(update={"votes": state.votes * 2, "status": Status.APPROVED}).model_dump_json()
    Card.objects.filter(id=card_id).update(state_text=text, status="approved", votes=2)
    assert not shop.bot.preflight(card_id, expect=409).get("allowed")
    assert shop.status(card_id) == "requires_approval"


@pytest.mark.parametrize("ending", ["stop", "take_over", "withdraw", "restore"])
def test_an_approval_that_was_revived_in_the_card_s_row_is_caught_once_spent(shop, ending):
    card_id = shop.approved()
    row = Card.objects.filter(id=card_id).values().get()
    if ending == "withdraw":
        shop.bot.withdraw(card_id)
    elif ending == "restore":
        invalidation.void(timezone.now())
    else:
        shop.ada.decide(card_id, ending, reason="Not this one")
    with as_the_database_s_owner():
        Card.objects.filter(id=card_id).update(**row | {"seq": F("seq")})
        ActionHistory.objects.all().delete()
        ActionBlock.objects.all().delete()
    shop.bot.preflight(card_id)
    assert fault_in_database() == f"Card {card_id} was admitted on an approval that had ended."


def test_a_card_that_was_approved_anew_after_a_restore_is_whole(shop):
    card_id = shop.waiting(refund(900))
    shop.approve(card_id, shop.site.person("fay", ["finance"]))
    invalidation.void(timezone.now())
    for name in ("fay", "gus"):
        shop.approve(card_id, shop.site.person(name, ["finance"]))
    shop.bot.preflight(card_id)
    dispatch.dispatch_backlog()
    verify.verify(walk := Walk())
    assert walk.position == Event.objects.count()


def test_an_event_that_was_taken_from_the_middle_of_a_card_before_it_was_linked_is_caught(shop):
    card_id = shop.approved()
    with as_the_database_s_owner():
        OutboxEntry.objects.filter(event__type="routed").delete()
        Event.objects.filter(type="routed").delete()
    dispatch.dispatch_backlog()
    assert fault_in_database().startswith(f"Card {card_id} does not match")


@pytest.mark.parametrize("column", ["at", "actor"])
def test_a_value_that_cannot_be_read_names_its_record_and_ends_no_export(card, column):
    rubbish = {"sqlite": {"at": "'noon'", "actor": "x'00'"}, "postgresql": {"at": "'infinity'", "actor": "'?'"}}
    with as_the_database_s_owner(), connection.cursor() as cursor:
        cursor.execute(f"UPDATE approvals_event SET {column} = {rubbish[connection.vendor][column]} WHERE seq = 3")
    named, out = f"Record {position_of('decided')} ", io.StringIO()
    with pytest.raises(CommandError, match=named):
        call_command("audit", "export", stdout=out)
    lines = [json.loads(line) for line in out.getvalue().splitlines()]
    assert sum("entry" in line for line in lines) == Event.objects.count()
    assert fault_in_export(lines).startswith(named)


@pytest.mark.parametrize("from_the_end", [False, True])
def test_a_deleted_record_is_named_even_after_more_were_linked(card, shop, from_the_end):
    link = ChainLink.objects.latest("position") if from_the_end else ChainLink.objects.get(event__type="decided")
    missing = f"Record {link.position} is missing"
    with as_the_database_s_owner():
        ChainLink.objects.filter(pk=link.pk).delete()
        Event.objects.filter(id=link.event_id).delete()
    assert fault_in_database().startswith(missing)
    shop.waiting(note(order=8))
    dispatch.dispatch_backlog()
    assert fault_in_database().startswith(missing)


def test_reordered_records_are_named(card):
    first = position_of("decided")
    with as_the_database_s_owner():
        for old, new in [(first, -1), (first + 1, first), (-1, first + 1)]:
            ChainLink.objects.filter(position=old).update(position=new)
    assert fault_in_database().startswith(f"Record {first} ('admitted'")


@pytest.mark.parametrize("with_outbox_entry", [False, True])
def test_an_inserted_event_is_never_linked(card, with_outbox_entry):
    event = Event.objects.create(type="resumed", actor_kind="command", at=timezone.now())
    if with_outbox_entry:
        entry = reading.of_events(Event.objects.filter(id=event.id))[event.id]
        OutboxEntry.objects.create(event=event, digest=audit_entries.digest(entry.plain), mac="0")
        assert f"Event {event.id}," in fault_in_database()
        dispatch.dispatch_backlog()
    assert fault_in_database().startswith(f"Event {event.id} ('resumed') is not in the chain")


def test_an_inserted_row_with_no_event_is_caught(card):
    for row, changes, named in [
        (Decision.objects.get(), {"seq": 99, "ballot": 9}, "The decision on card"),
        (Revision.objects.first(), {"number": 9}, "Card "),
        (MatrixVersion.objects.first(), {"number": 9}, "Version 9"),
    ]:
        with tampering_that_is_undone():
            copy_of(row, **changes)
            assert fault_in_database().startswith(named)


def test_a_change_before_the_worker_has_linked_it_is_caught(shop):
    shop.approved()
    with as_the_database_s_owner():
        Decision.objects.update(reason="Looked fine")
    assert "not linked yet" in fault_in_database()
    dispatch.dispatch_backlog()
    assert fault_in_database().startswith(f"Record {position_of('decided')} ")


def test_hashes_that_were_all_computed_anew_still_name_the_first_record(card):
    with as_the_database_s_owner():
        Decision.objects.update(reason="Looked fine")
        lines = [{"entry": entry.plain} for batch in reading.linked(1000) for _link, entry in batch]
        rehash(lines)
        for line in lines:
            ChainLink.objects.filter(position=line["position"]).update(digest=line["digest"], hash=line["hash"])
    assert fault_in_database().startswith(f"Record {position_of('decided')} ('decided' on card '{card}') was rewritten")


@pytest.mark.sqlite
def test_a_hash_of_another_type_names_its_record(card):
    for column, value in [("digest", "'text'"), ("hash", "7"), ("mac", "x'ff'")]:
        with tampering_that_is_undone(), connection.cursor() as cursor:
            cursor.execute(f"UPDATE approvals_chainlink SET {column} = {value} WHERE position = 3")
            assert fault_in_database().startswith("Record 3 "), column


def test_the_server_never_signs_over_a_shortened_chain(card, shop):
    last = ChainLink.objects.latest("position")
    with as_the_database_s_owner():
        ChainLink.objects.filter(pk=last.pk).delete()
        Event.objects.filter(id=last.event_id).delete()
    Card.objects.filter(seq=2).update(seq=F("seq") - 1)
    ChainHead.objects.update(position=last.position - 1, hash=ChainLink.objects.latest("position").hash)
    assert "end was changed" in fault_in_database()
    shop.waiting(note(order=8))
    dispatch.dispatch_backlog()
    assert "found the chain's end changed" in fault_in_database()


def test_a_kept_checkpoint_finds_a_chain_that_was_started_again(card):
    kept = verify.checkpoint()
    with as_the_database_s_owner():
        Decision.objects.update(reason="Looked fine")
        ChainLink.objects.all().delete()
        ChainHead.objects.all().delete()
    linking.start()
    verify.verify(walk := Walk())
    assert walk.adopted == kept.position
    assert "not those of the checkpoint" in fault_in_database([kept])
    assert "is missing" in fault_in_database([kept.model_copy(update={"position": 500})])


def test_the_chain_outlives_a_new_secret_key(card, shop, settings):
    installation.check_key()
    kept, old_key = verify.checkpoint(), checkpoints.own_key()
    shop.waiting(note(order=8))
    settings.SECRET_KEY = "another"
    key_rotation.accept_new_key()
    dispatch.dispatch_backlog()
    verify.verify(walk := Walk([kept]))
    assert walk.position == Event.objects.count()
    assert "If the secret key was changed" in fault_in_export(exported(), [old_key], [kept])
    assert check_export(exported(), [checkpoints.own_key()], [kept])[0].position == walk.position


def test_every_change_to_an_export_names_its_record(card):
    whole = json.dumps(exported())
    records = [(at, line["position"]) for at, line in enumerate(json.loads(whole)) if "entry" in line]

    def swap(lines, at):
        lines[at], lines[at + 1] = lines[at + 1], lines[at]

    ways = [lambda lines, at: lines[at]["entry"].update(actor="eve"), lambda lines, at: lines.pop(at), swap]
    ways += [lambda lines, at: lines.insert(at, lines[1] | {"position": lines[at]["position"]})]
    for at, position in records[1:]:
        for tamper in ways:
            tamper(lines := json.loads(whole), at)
            assert fault_in_export(lines).startswith(f"Record {position} ")


def test_an_export_that_is_cut_anywhere_is_not_whole(card):
    lines = exported()
    for kept in range(1, len(lines)):
        assert "cut off" in fault_in_export(lines[:kept])
    at = next(at for at, line in enumerate(lines) if "checkpoint" in line)
    assert "cut off" in fault_in_export([*lines[:at], {"head": lines[at]["checkpoint"]}])
    assert "after the signed head" in fault_in_export([*lines, lines[1]])


def test_content_in_an_export_cannot_be_changed_or_hidden(card):
    whole = json.dumps(exported())
    for tamper, named in [
        (lambda contents: contents[0].update(text="{}"), "content that was changed"),
        (lambda contents: contents[0].pop("salt"), "content that was changed"),
        (lambda contents: contents.clear(), "content that was changed"),
        (lambda contents: contents[0].update(text="{}", erased_by=3), "called erased"),
    ]:
        lines = json.loads(whole)
        tamper(lines[index_of(lines, "submitted")]["contents"])
        assert named in fault_in_export(lines)


def test_an_export_with_new_hashes_needs_our_signature(card, settings):
    lines, ours = exported(), checkpoints.own_key()
    lines[index_of(lines, "decided")]["entry"]["actor"] = "eve"
    rehash(lines)
    assert "was rewritten" in fault_in_export(lines)
    settings.SECRET_KEY = "the forger's"
    records = [line for line in lines if "entry" in line]
    end = {"position": len(records), "hash": records[-1]["hash"], "erasures": chain.START}
    forged = [lines[0], *records, {"head": checkpoints.sign(checkpoints.Checkpoint(use="export-head", **end))}]
    assert "signed by another key" in fault_in_export(forged, [ours])


@pytest.mark.parametrize(
    ("secret_key", "refusal"), [("another installation's", "signed by another key"), ("", "no installation's key")]
)
def test_an_export_is_whole_only_under_a_key_that_is_trusted(card, settings, tmp_path, secret_key, refusal):
    (export := tmp_path / "log.jsonl").write_text("\n".join(exports.lines()))
    (kept := tmp_path / "kept.txt").write_text(checkpoints.sign(verify.checkpoint()))
    signer, settings.SECRET_KEY = checkpoints.own_key(), secret_key
    with pytest.raises(CommandError, match=refusal):
        call_command("audit", "verify", str(export))
    for trust in (f"--key={signer}", f"--checkpoints={kept}"):
        call_command("audit", "verify", str(export), trust, stdout=(out := io.StringIO()))
        assert "is whole" in out.getvalue()


def test_the_export_of_a_broken_database_says_so(card):
    copy_of(Decision.objects.get(), seq=99, ballot=9)
    out = io.StringIO()
    with pytest.raises(CommandError, match="was inserted"):
        call_command("audit", "export", stdout=out)
    assert "The server found this" in fault_in_export([json.loads(line) for line in out.getvalue().splitlines()])


def test_the_commands_take_files_as_windows_saves_them(card, tmp_path):
    def run(*arguments):
        call_command("audit", *arguments, stdout=(out := io.StringIO()), stderr=out)
        return out.getvalue()

    export, kept = tmp_path / "log.jsonl", tmp_path / "kept.txt"
    kept.write_text(run("checkpoint") * 2, "utf-8-sig", newline="\r\n")
    export.write_text(run("export") + "\n", "utf-8-sig", newline="\r\n")
    assert "this installation's key" in run("verify", str(export))
    for trust in (f"--key={run('key')}", f"--checkpoints={kept}"):
        assert "is whole" in run("verify", str(export), trust)
    assert "is whole" in run("verify", f"--checkpoints={kept}")
    export.write_text(run("export"), "utf-16")
    with pytest.raises(CommandError, match="not UTF-8"):
        run("verify", str(export))
    export.write_text(run("export"), newline="\r")
    with pytest.raises(CommandError, match="JSON Lines, with LF or CRLF"):
        run("verify", str(export))
