"""A TCP relay on loopback that stands for a network link, and fails on demand."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = set()
        self._flowing = threading.Event()
        self._flowing.set()
        self._refusing = False
        self._allowance = {"up": None, "down": None}
        self.cuts = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """End the present connections. New ones work."""
        self.cuts += 1
        for each in list(self._sockets):
            _shut(each)

    def cut_after(self, byte_count, direction="up"):
        """Cut once, when that many more bytes have gone `up` to the host or `down` from it."""
        self._allowance[direction] = byte_count

    def refuse(self):
        """Cut, and end each new connection at once, as for a host that is down."""
        self._refusing = True
        self.cut()

    def partition(self):
        """Hold back all bytes, telling neither end."""
        self._flowing.clear()

    def heal(self):
        self._refusing = False
        self._flowing.set()

    def close(self):
        self.refuse()
        self._flowing.set()
        _shut(self._listener)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near):
        with near, suppress(OSError):
            self._flowing.wait()
            if self._refusing:
                return
            with socket.create_connection(self._target) as far:
                for each in (near, far):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets |= {near, far}
                down = threading.Thread(target=self._carry, args=(far, near, "down"), daemon=True)
                down.start()
                self._carry(near, far, "up")
                down.join()
                self._sockets -= {near, far}

    def _carry(self, source, sink, direction):
        with suppress(OSError):
            while data := source.recv(65536):
                self._flowing.wait()
                allowance = self._allowance[direction]
                if allowance is not None and len(data) > allowance:
                    self._allowance[direction] = None
                    sink.sendall(data[:allowance])
                    self.cut()
                    break
                if allowance is not None:
                    self._allowance[direction] = allowance - len(data)
                sink.sendall(data)
        self._flowing.wait()
        _shut(sink)


def _shut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
