"""Ask a Secondkey server before an AI agent acts. Only the names exported here are public."""

from secondkey_client._action import Action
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
    Pending,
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
from secondkey_client._evidence import evidence, file_evidence
from secondkey_client._model_tools import ModelTool, told_to_model
from secondkey_client._state import CardState

__all__ = [
    "Action",
    "Admitted",
    "AlreadyAdmitted",
    "Blocked",
    "CardChanged",
    "CardState",
    "EffectUnknown",
    "EvidenceNeeded",
    "Expired",
    "InvalidRequest",
    "ModelTool",
    "NotReported",
    "Paused",
    "Pending",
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
    "evidence",
    "file_evidence",
    "told_to_model",
]
