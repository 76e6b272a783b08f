"""The hashes, and the walk along them that a database and an export have in common."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from approvals.audit.checkpoints import Checkpoint
from approvals.core.audit_entries import digest

START = "0" * 64
TAMPERING_NOTICED = "chain_broken"


class Broken(Exception):
    """Its text names the first record that is wrong."""


def link(previous: str, position: int, entry_digest: str) -> str:
    return sha256(f"{previous} {position} {entry_digest}".encode()).hexdigest()


def named(position: int, entry: dict[str, Any]) -> str:
    """Quoted and bounded, because a forger chose this text and a terminal shows it."""
    event, card = (ascii(entry.get(name))[:60] for name in ("type", "card"))
    return f"Record {position} ({event}{f' on card {card}' if entry.get('card') else ''})"


@dataclass
class Walk:
    kept: list[Checkpoint] = field(default_factory=list)
    """From elsewhere. The chain must pass through each."""
    position: int = 0
    hash: str = START
    began: str = ""
    adopted: int = 0
    """Events that were there before the chain was."""

    def __post_init__(self) -> None:
        self.kept = sorted((each for each in self.kept if each.position), key=lambda each: -each.position)

    def step(self, position: int, entry: dict[str, Any], entry_digest: str, hash_: str) -> None:
        expected = self.position + 1
        if position != expected:
            raise Broken(f"Record {expected} is missing or out of order: record {position} stands in its place.")
        if digest(entry) != entry_digest:
            raise Broken(f"{named(position, entry)} was changed.")
        if link(self.hash, position, entry_digest) != hash_:
            raise Broken(f"{named(position, entry)} does not follow the one before: it was changed, moved or inserted.")
        self.position, self.hash = position, hash_
        while self.kept and self.kept[-1].position == position:
            if (checkpoint := self.kept.pop()).hash != hash_:
                raise Broken(f"Records up to {position} are not those of the checkpoint of {checkpoint.at}.")
        if entry.get("type") == TAMPERING_NOTICED:
            raise Broken(f"{named(position, entry)} says that the server found the chain's end changed.")
        if entry.get("type") == "chain_started":
            self.began, self.adopted = ascii(entry.get("at"))[1:-1], position - 1

    def finish(self) -> None:
        if self.kept:
            last = self.kept[0]
            raise Broken(f"Record {self.position + 1} is missing: the checkpoint of {last.at} reached {last.position}.")
