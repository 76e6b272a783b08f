"""Ask a Secondkey server before an AI agent acts. Only the names exported here are public."""

from secondkey_client._client import Secondkey
from secondkey_client._flow.action import Action
from secondkey_client._flow.admitted import Admitted
from secondkey_client._flow.evidence_items import evidence, file_evidence
from secondkey_client._flow.model_tools import ModelTool, told_to_model
from secondkey_client._protocol.errors import (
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
from secondkey_client._protocol.state import CardState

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
