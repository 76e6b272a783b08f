"""Builds a seccomp filter for the system calls that namespaces leave open.

A Unix socket can be reached through a read-only mount, and Docker's or the desktop's would run anything. A filter
cannot see a socket's path, so it refuses to make them at all.
"""

import errno
import platform
import socket
import struct
from typing import NamedTuple


class _Calls(NamedTuple):
    architecture: int
    socket: int
    socketpair: int
    keyring: tuple[int, ...]


_BY_MACHINE = {
    "x86_64": _Calls(0xC000003E, 41, 53, (248, 249, 250)),
    "aarch64": _Calls(0xC00000B7, 198, 199, (217, 218, 219)),
}
_IO_URING_SETUP, _FIRST_X32_CALL = 425, 0x40000000

# Classic BPF, over the kernel's struct seccomp_data.
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _REFUSE, _KILL = 0x7FFF0000, 0x00050000 | errno.EPERM, 0x80000000
_SOCKET_TYPE_MASK = 0xF


def compiled_filter() -> bytes | None:
    """Returns the BPF program, or None on a processor whose call numbers are not known here."""
    if (calls := _BY_MACHINE.get(platform.machine())) is None:
        return None
    # These stay inside the network namespace.
    families = (socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)
    # One of a datagram pair can send to any path.
    pairs = (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)
    load_socket_type = [_step(_LOAD, _SECOND_ARGUMENT), _step(_AND, _SOCKET_TYPE_MASK)]
    native = [
        _step(_LOAD, _NUMBER),
        *_when(_IF_AT_LEAST, _FIRST_X32_CALL, _step(_RETURN, _KILL)),
        *_when(_IF_EQUAL, calls.socket, _step(_LOAD, _FIRST_ARGUMENT), *_among(families, _ALLOW, _REFUSE)),
        *_when(_IF_EQUAL, calls.socketpair, *load_socket_type, *_among(pairs, _ALLOW, _REFUSE)),
        # io_uring makes sockets without the call.
        *_among((_IO_URING_SETUP, *calls.keyring), _REFUSE, _ALLOW),
    ]
    # Another architecture's calls have other numbers.
    program = [_step(_LOAD, _ARCHITECTURE), *_when(_IF_EQUAL, calls.architecture, *native), _step(_RETURN, _KILL)]
    return b"".join(program)


def _among(values: tuple[int, ...], then: int, otherwise: int) -> list[bytes]:
    steps = [step for value in values for step in _when(_IF_EQUAL, value, _step(_RETURN, then))]
    return [*steps, _step(_RETURN, otherwise)]


def _when(test: int, value: int, *steps: bytes) -> list[bytes]:
    return [_step(test, value, skip_if_false=len(steps)), *steps]


def _step(operation: int, value: int, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, 0, skip_if_false, value)
