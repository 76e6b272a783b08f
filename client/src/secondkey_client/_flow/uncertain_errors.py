"""Decides which exceptions leave it unknown whether an action took effect.

The client depends on no other package, so other libraries' errors are recognised by class names and attributes.
"""

import socket
from collections.abc import Iterator

# Parts of class names. Each means that the request may have arrived, and that its answer did not.
_NO_ANSWER = (
    *("Timeout", "TimedOut", "DeadlineExceeded", "Cancelled"),
    *("Disconnected", "ConnectionClosed", "ConnectionLost", "ConnectionDoesNotExist", "EOFError"),
    *("ProtocolError", "IncompleteRead", "BadStatusLine", "ChunkedEncoding", "DecodingError", "ClientPayloadError"),
)
# Libraries raise these both for a connection that was never made and for one that broke.
_NETWORK = {
    *("ConnectionError", "APIConnectionError", "ClientConnectionError", "ConnectionFailure"),
    *("NetworkError", "SSLError", "RetryError"),
}
_NEVER_CONNECTED = {"ConnectError", "NewConnectionError", "ClientConnectorError", "SSLCertVerificationError"}
# The names that the DB-API (PEP 249) gives to faults of the connection, among others.
_DATABASE = {"OperationalError", "InterfaceError"}
# A connection exception, "statement completion unknown", and a server that shuts down or has crashed.
_UNCERTAIN_SQLSTATES = ("08", "40003", "57P")
_STATUS_ATTRIBUTES = ("status_code", "status", "http_status", "code")
# A server says with 501 and 505 that it never took the request on. 499 is a proxy's code for a caller that hung up.
_UNCERTAIN_STATUSES = frozenset(range(499, 600)) - {501, 505}
# MCP's "connection closed" and "request timed out".
_UNCERTAIN_MCP_CODES = (-32000, -32001)


def is_uncertain(error: BaseException) -> bool:
    """Whether the other side may have done the work, by this error or any that it wraps."""
    return any(map(_is_uncertain_itself, _with_causes(error)))


def _is_uncertain_itself(error: BaseException) -> bool:
    if not isinstance(error, Exception):
        return True
    # First, because urllib3 counts a refused connection among its timeouts.
    if _never_connected(error):
        return False
    if isinstance(error, ConnectionError):
        return True
    names = _class_names(error)
    if "CalledProcessError" in names:
        # Below zero, a signal ended the program.
        return isinstance(code := _attribute(error, "returncode"), int) and code < 0
    if any(part in name for name in names for part in _NO_ANSWER):
        return True
    if names & _DATABASE:
        return _may_have_committed(error)
    if names & _NETWORK:
        return not any(map(_never_connected, _with_causes(error)))
    if names & {"MCPError", "McpError"}:
        return (_attribute(error, "code") or _attribute(_attribute(error, "error"), "code")) in _UNCERTAIN_MCP_CODES
    if "RpcError" in names:
        return _grpc_code(error) in ("CANCELLED", "UNKNOWN", "DEADLINE_EXCEEDED", "INTERNAL", "UNAVAILABLE")
    # Only the error of requests tells that the bad JSON was an answer, and so that the request was served.
    return names >= {"RequestException", "JSONDecodeError"} or _has_uncertain_status(error)


def _may_have_committed(error: BaseException) -> bool:
    # Django and SQLAlchemy wrap the driver's error, which is judged in its own turn.
    if error.__cause__ and _class_names(error.__cause__) & _DATABASE:
        return False
    # SQLite has no connection to lose.
    if type(error).__module__ == "sqlite3":
        return False
    # With a code, the server has answered. After a deadlock, say, it has rolled back.
    state = _attribute(error, "sqlstate") or _attribute(error, "pgcode")
    return state.startswith(_UNCERTAIN_SQLSTATES) if isinstance(state, str) else True


def _never_connected(error: BaseException) -> bool:
    return isinstance(error, ConnectionRefusedError | socket.gaierror) or bool(_class_names(error) & _NEVER_CONNECTED)


def _has_uncertain_status(error: BaseException) -> bool:
    response = _attribute(error, "response")
    statuses = [_attribute(holder, name) for holder in (error, response) for name in _STATUS_ATTRIBUTES]
    if isinstance(response, dict) and isinstance(metadata := response.get("ResponseMetadata"), dict):  # botocore
        statuses.append(metadata.get("HTTPStatusCode"))
    return any(isinstance(status, int) and status in _UNCERTAIN_STATUSES for status in statuses)


def _grpc_code(error: BaseException) -> object:
    code = _attribute(error, "code")
    return _attribute(code(), "name") if callable(code) else "UNKNOWN"


def _class_names(error: BaseException) -> set[str]:
    return {kind.__name__ for kind in type(error).__mro__}


def _attribute(holder: object, name: str) -> object:
    try:
        return getattr(holder, name, None)
    except Exception:  # A property that raises must not prevent the report.
        return None


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    """Yields the error, those that it wraps, and the members of a group."""
    pending: list[object] = [error]
    seen = set()
    while pending:
        each = pending.pop()
        if isinstance(each, BaseException) and id(each) not in seen:
            seen.add(id(each))
            yield each
            members = _attribute(each, "exceptions")
            pending += [each.__cause__, each.__context__, *(members if isinstance(members, tuple) else ())]
