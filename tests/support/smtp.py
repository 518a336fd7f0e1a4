"""A mail server on loopback that keeps what it is given."""

import email
import email.policy
import socketserver
import threading


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        recipients = []
        if self.server.refusals:
            self.wfile.write(self.server.refusals.pop(0))
            return
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"RCPT":
                recipients.append(line.partition(b":")[2].strip(b" <>\r\n").decode())
            elif verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                message = email.message_from_bytes(data, policy=email.policy.default)
                self.server.received.append((recipients, message))
            self.wfile.write(self.server.farewell if verb == b"QUIT" else b"250 ok\r\n")


class MailServer(socketserver.ThreadingTCPServer):
    """`received` holds the envelope's recipients and the message of each mail."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Session)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.received = []
        # Each is the greeting of one connection, which then ends.
        self.refusals = []
        self.farewell = b"221 bye\r\n"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
