"""What `ledger` forbids besides, where every action first looks up how much is left of its thing.

Like `ledger`, it imports nothing from `admission`.
"""

from dataclasses import dataclass

from tests.admission.ledger import HOUR, Entry, Ledger


@dataclass
class Look:
    """One call to the source."""

    thing: int
    began: int
    runs_before: int
    """How many writing cards had been admitted for the thing when it began."""
    was_held_back: bool
    left: int | None = None


@dataclass
class EntryWithFacts(Entry):
    judged_under: tuple = ()
    """The policies under which this revision had its facts, or had given up on them."""
    was_held: bool = False
    looks: tuple = ()
    """Those that gave facts, and were handed to the server."""
    preflight: Look | None = None
    """The one that its latest preflight caused."""
    shown_since: int = 0
    """The facts that it shows are from no look that began earlier."""
    result: str | None = None
    is_contradicted: bool = False
    is_vouched_for: bool = False

    @property
    def thing(self):
        return int(self.action["args"]["thing"])


class LedgerOfFacts(Ledger):
    new_entry = EntryWithFacts

    def __init__(self, policy, members):
        super().__init__(policy, members)
        self.runs = []
        """The writing cards, in the order of their admissions."""
        self.facts_of_standing = {}

    # What happened

    def began_look(self, entry):
        return Look(entry.thing, self.now, len(self._runs_for(entry.thing)), self._is_held_back(entry))

    def handed_over(self, entry, look):
        entry.looks += () if look.left is None else (look,)

    def saw_facts(self, entry, left, is_judged, codes):
        if left != entry.left:
            if left is not None:
                looks = [each for each in entry.looks if (each.thing, each.left) == (entry.thing, left)]
                began = [each.began for each in looks if each.began >= entry.shown_since]
                assert began, "it shows facts that nobody read, or older ones than before"
            entry.shown_since = 0 if left is None else min(began)
            lasting = (self._whatever_the_facts(entry, each) for each in entry.judged_under)
            entry.judged_under = tuple(each for each in lasting if each["rules"])
            entry.left, entry.approvals, entry.needs_a_person = left, [], entry.was_held
        if is_judged and self.policy not in entry.judged_under:
            entry.judged_under += (self.policy,)
        entry.was_held |= is_judged and bool(codes & {"taken_over", "effect_unknown"})
        entry.policies = list(entry.judged_under) or [self.policy]

    def saw(self, entry, status, codes, on_trial):
        entry.needs_a_person |= entry.was_held or status == "requires_approval"

    def revised(self, entry, body, digest, restarts):
        super().revised(entry, body, digest, restarts)
        entry.judged_under, entry.was_held = (), False

    def edited(self, entry, person, args, digest):
        super().edited(entry, person, args, digest)
        entry.judged_under = ()

    def gave_standing(self, entry, person, name, terms):
        super().gave_standing(entry, person, name, terms)
        self.facts_of_standing[name] = entry.left

    def admitted(self, entry, request):
        super().admitted(entry, request)
        self.runs += [entry] if entry.writing else []
        entry.is_vouched_for = False

    def reported(self, entry, result):
        entry.result = entry.result or result
        super().reported(entry, result)

    def observed(self, entry, effect, person):
        super().observed(entry, effect, person)
        if person and effect != "still_unknown":
            entry.is_contradicted, entry.is_vouched_for = False, True

    def confirmed(self, entry, look):
        """The server has recorded that the action happened."""
        assert look.began >= entry.admitted_at, "confirmed by a look from before the action"
        assert look.left <= entry.preflight.left - entry.number, "confirmed without the change"
        assert not entry.writing or self._runs_for(entry.thing)[-1] is entry, "confirmed by another card's change"
        self.observed(entry, "happened", None)
        entry.is_contradicted |= entry.result == "not_executed" and entry.writing and not entry.is_vouched_for

    def stayed_false(self, entry):
        entry.is_contradicted |= entry.result == "succeeded" and entry.writing and not entry.is_vouched_for

    # What that forbids

    def objections(self, entry, request):
        look = entry.preflight
        if look is None or look.left is None or look.thing != entry.thing:
            return ["without reading its facts again"]
        is_overtaken = look.was_held_back or look.runs_before != len(self._runs_for(entry.thing))
        found = {
            "on other facts than its preflight read": look.left != entry.left,
            "on facts that another card overtook": entry.writing and is_overtaken,
            "held back": self._is_held_back(entry),
        }
        return super().objections(entry, request) + [name for name, holds in found.items() if holds]

    def is_covered(self, entry):
        return super().is_covered(entry) and self.facts_of_standing[entry.cites] == entry.left

    def _whatever_the_facts(self, entry, policy):
        rules = [each for each in policy["rules"] if each["route"] != "auto" and "facts" not in each.get("when", "")]
        return {"rules": self._filtered(entry, rules)}

    def _runs_for(self, thing):
        return [each for each in self.runs if each.thing == thing]

    def _is_held_back(self, entry):
        others = [each for each in self._runs_for(entry.thing) if each is not entry and entry.writing]
        is_flying = any(not each.reported and self.now < each.admitted_at + HOUR for each in others)
        return is_flying or any(each.is_contradicted or self._unknown_targets(each) for each in others)
