"""Ask a Secondkey server before an AI agent acts. Only the names exported here are public."""

from secondkey_client._admitted import Admitted
from secondkey_client._client import Secondkey
from secondkey_client._errors import (
    AlreadyAdmitted,
    Blocked,
    CardChanged,
    EffectUnknown,
    EvidenceNeeded,
    Expired,
    InvalidRequest,
    NotReported,
    Paused,
    Refused,
    Rejected,
    SecondkeyError,
    Stopped,
    TakenOver,
    TimedOut,
    Unauthorized,
    Unavailable,
    Withdrawn,
)
from secondkey_client._state import CardState

__all__ = [
    "Admitted",
    "AlreadyAdmitted",
    "Blocked",
    "CardChanged",
    "CardState",
    "EffectUnknown",
    "EvidenceNeeded",
    "Expired",
    "InvalidRequest",
    "NotReported",
    "Paused",
    "Refused",
    "Rejected",
    "Secondkey",
    "SecondkeyError",
    "Stopped",
    "TakenOver",
    "TimedOut",
    "Unauthorized",
    "Unavailable",
    "Withdrawn",
]
