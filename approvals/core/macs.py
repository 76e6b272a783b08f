"""The MACs of the audit chain, which someone who has the database but not the secret key cannot compute."""

from approvals.config import signing
from approvals.models import ChainHead


def of_news(event_id: int, digest: str, old_key: str | None = None) -> str:
    return signing.mac("news", event_id, digest, old_key=old_key)


def of_link(hash_: str) -> str:
    return signing.mac("link", hash_)


def of_head(head: ChainHead, old_key: str | None = None) -> str:
    return signing.mac("head", head.position, head.hash, head.keyed_after, old_key=old_key)
