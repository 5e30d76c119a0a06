"""Plain values over a socket. multiprocessing's connections would double a child's start-up."""

import marshal
import socket

_HEADER = 8


class Messages:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        if connection.family in (socket.AF_INET, socket.AF_INET6):  # a pair on Windows
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, message: tuple[object, ...]) -> None:
        data = marshal.dumps(message)  # type: ignore[arg-type]
        self.socket.sendall(len(data).to_bytes(_HEADER) + data)

    def receive(self) -> bytes:
        """The next message, for `marshal.loads`."""
        return self._read(int.from_bytes(self._read(_HEADER)))

    def _read(self, size: int) -> bytes:
        pieces = []
        while size:
            pieces.append(self.socket.recv(min(size, 1 << 20)))
            if not pieces[-1]:
                raise ConnectionResetError
            size -= len(pieces[-1])
        return b"".join(pieces)
