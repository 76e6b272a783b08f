"""The rules of working together on a card: claims, comments, mentions and the ready reasons for rejecting.

None of it is part of a card's state. So it gives and takes no right to decide, moves no deadline, and reaches no agent.
"""

import re
import unicodedata
from collections.abc import Iterator, Set
from dataclasses import dataclass
from datetime import datetime, timedelta

from admission.base import jsontext
from admission.base.errors import Conflict, Forbidden, invalid
from admission.base.reasons import gettext_noop as _, phrase, reason
from admission.card.lifecycle import Status
from admission.routing import quorum
from admission.routing.audience import Recipient
from admission.state.card_state import Acceptance, CardState

CLAIM_LASTS = timedelta(minutes=30)
HAND_OVER_LASTS = timedelta(hours=2)
"""It is longer, since the colleague has yet to hear of it."""
COMMENT_LENGTH = 2000
MOST_COMMENTS = 200
REASON_LENGTH = 200
MOST_REASONS = 30

# An @ within a word belongs to an email address. Chinese puts no space before one.
_MENTION = re.compile(r"(?<![a-z0-9_.+@/-])@(\w[\w.@+-]*)")
_PUNCTUATION = ".@+-"


@dataclass(frozen=True)
class Mentions:
    found: list[str]
    unknown: list[str]
    """Nobody who may see the card has these names. Whether anybody else has is not told."""


def waits_for_people(state: CardState) -> bool:
    needs_settling = bool(state.open_takeover or state.unsettled)
    return state.status is Status.REQUIRES_APPROVAL or state.acceptance is Acceptance.PENDING or needs_settling


def has_work_for(state: CardState, person: str) -> bool:
    """A claim shows only while this is so. Whoever has voted leaves the card to the others."""
    has_voted = state.status is Status.REQUIRES_APPROVAL and any(each.by == person for each in state.votes)
    return waits_for_people(state) and not has_voted


def may_hold(state: CardState, who: Recipient) -> bool:
    is_eligible = not who.groups.isdisjoint(quorum.eligible_groups(state))
    return is_eligible and who.person is not None and has_work_for(state, who.person)


def check_takes_part(person: str, viewers: Set[str]) -> None:
    if person not in viewers:
        raise Forbidden(reason("not_yours", _("You may no longer see this card.")))


def check_holder_unchanged(holder: str, shown: str) -> None:
    """Anyone may take a claim from a colleague, but not unawares."""
    if holder and holder != shown:
        raise Conflict(reason("claimed", _("%(name)s has claimed this card since you opened it."), name=holder))


def claim_ends(state: CardState, by: str, holder: str, possible: Set[str], now: datetime) -> datetime:
    """Returns when a new claim lapses, or refuses it."""
    if not waits_for_people(state):
        raise Conflict(reason("nothing_to_claim", _("This card waits for nobody now.")))
    if holder not in possible:
        text = _("A card can be held only by someone who can still decide on it, and is not away.")
        raise Conflict(reason("cannot_hold", text))
    return now + (CLAIM_LASTS if holder == by else HAND_OVER_LASTS)


def why_no_comment(state: CardState, comments: int) -> Conflict | None:
    if state.erasure:
        return Conflict(reason("erased", _("An erased card takes no comments.")))
    if comments >= MOST_COMMENTS:
        return Conflict(reason("too_many_comments", _("A card takes at most %(most)s comments."), most=MOST_COMMENTS))
    return None


def comment_text(typed: str) -> str:
    text = re.sub(r"\r\n?", "\n", typed).strip()
    jsontext.check(text, ("text",))
    if not text:
        raise invalid("text", detail=phrase("This field is required."))
    if len(text) > COMMENT_LENGTH:
        raise invalid("text", detail=phrase("A comment has at most %(most)s characters.", most=COMMENT_LENGTH))
    return text


def mentions(text: str, viewers: Set[str]) -> Mentions:
    """Finds whom a comment names with an @, in any letter case and whatever punctuation follows."""
    found, unknown = [], []
    for word in _words_after_at(unicodedata.normalize("NFKC", text).lower()):
        if name := next((each for each in _readings(word) if each in viewers), None):
            found.append(name)
        else:
            unknown.append(word.rstrip(_PUNCTUATION))
    return Mentions(list(dict.fromkeys(found)), list(dict.fromkeys(unknown)))


def _words_after_at(text: str) -> Iterator[str]:
    for word in _MENTION.findall(text):
        start = 0
        for at, sign in enumerate(word):
            if sign == "@" and _is_wide(word[at - 1]):
                yield word[start:at]
                start = at + 1
        if word[start:]:
            yield word[start:]


def _readings(word: str) -> Iterator[str]:
    """Yields the names that a word may mean, longest first. In Chinese, the sentence goes on without a space."""
    may_end = True
    for end in range(len(word), 0, -1):
        if may_end:
            yield word[:end]
        may_end = _is_wide(word[end - 1]) or (may_end and word[end - 1] in _PUNCTUATION)


def _is_wide(sign: str) -> bool:
    return unicodedata.east_asian_width(sign) == "W"


def ready_reasons(typed: str) -> list[str]:
    """Reads one reason from each line, without blank lines and repeats."""
    jsontext.check(typed, ("reasons",))
    reasons = list(dict.fromkeys(filter(None, (" ".join(line.split()) for line in typed.splitlines()))))
    if len(reasons) > MOST_REASONS:
        raise invalid("reasons", detail=phrase("Give at most %(most)s reasons.", most=MOST_REASONS))
    if any(len(each) > REASON_LENGTH for each in reasons):
        raise invalid("reasons", detail=phrase("A reason has at most %(most)s characters.", most=REASON_LENGTH))
    return reasons
