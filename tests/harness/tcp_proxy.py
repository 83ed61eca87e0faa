"""A network between a client and a loopback server that a test can slow down, break and mend."""

import contextlib
import socket
import threading
import time
from typing import Self

from .system import HOST, free_port


def client_port(client: socket.socket) -> int:
    try:
        return int(client.getpeername()[1])
    except OSError:  # It has gone already.
        return 0


class Link:
    """One client's connection, with a thread for each direction."""

    def __init__(self, proxy: "TcpProxy", client: socket.socket, server: socket.socket) -> None:
        self.proxy = proxy
        self.client = client
        self.server = server
        self.client_port = client_port(client)
        self.silent = False  # Nothing passes any more, not even the news that one end has closed.
        self._last_receiver: socket.socket | None = None

    def on_request(self, data: bytes) -> None:
        self.send(self.server, data)

    def on_reply(self, data: bytes) -> None:
        self.send(self.client, data)

    def send(self, receiver: socket.socket, data: bytes) -> None:
        if self.proxy.latency and receiver is not self._last_receiver:
            time.sleep(self.proxy.latency / 2)  # Once for each turn, so that bandwidth stays high.
        self._last_receiver = receiver
        if not self.silent:
            receiver.sendall(data)

    def cut(self) -> None:
        self.proxy.links.discard(self)
        for end in (self.client, self.server):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def hang_up_on_client(self) -> None:
        """The client loses its connection. While a request is held, the server does not learn of that."""
        with contextlib.suppress(OSError):
            self.client.shutdown(socket.SHUT_RDWR)

    def _pump(self, source: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                (self.on_request if source is self.client else self.on_reply)(data)
        if not self.silent:
            self.cut()

    def run(self) -> None:
        replies = threading.Thread(target=self._pump, args=[self.server], daemon=True)
        replies.start()
        self._pump(self.client)
        replies.join()


class TcpProxy:
    """Listens on `port` from the moment it is made. `latency` is the seconds added to each round trip."""

    link_type = Link

    def __init__(self, backend_port: int) -> None:
        self.backend_port = backend_port
        self.host = HOST
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"
        self.latency = 0.0
        self.connection_count = 0  # Accepted so far.
        self.links: set[Link] = set()
        self._refusing = False
        self._silent = False
        self._lock = threading.Lock()
        self._listener = socket.create_server((HOST, self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):  # The listener was closed.
            while True:
                client, _ = self._listener.accept()
                self.connection_count += 1
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with self._lock:
            try:
                server = None if self._refusing else socket.create_connection((HOST, self.backend_port))
            except OSError:
                server = None
            if not server:
                client.close()
                return
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link = self.link_type(self, client, server)
            link.silent = self._silent
            self.links.add(link)
        link.run()

    def cut(self) -> None:
        """Closes every open connection. New ones work."""
        with self._lock:
            for link in self.links.copy():
                link.cut()

    def refuse(self) -> None:
        """Closes every connection, open or new, until heal()."""
        self._refusing = True
        self.cut()

    def black_hole(self, new_connections: bool = True) -> None:
        """Connections stay open at both ends and carry nothing, until heal()."""
        with self._lock:
            self._silent = new_connections
            for link in self.links.copy():
                link.silent = True

    def switch(self, backend_port: int, cut: bool = True) -> None:
        """The address moves to another server."""
        self.backend_port = backend_port
        if cut:
            self.cut()

    def heal(self) -> None:
        """Ends every fault. Connections that lost bytes are closed."""
        with self._lock:
            self._refusing = self._silent = False
            self.latency = 0.0
            for link in self.links.copy():
                if link.silent:
                    link.cut()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.refuse()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
