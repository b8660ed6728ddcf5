"""A DNS server on loopback that records every question."""

import ipaddress
import socket
import struct
import threading
import time

A, TXT, AAAA, SRV = 1, 16, 28, 33
HEADER_SIZE = 12
ANSWER_FLAGS = 0x8580  # a response, authoritative, with recursion desired and available
NO_SUCH_NAME = 3
TRUNCATED = 0x200


def bind_both():
    """A UDP socket, and a TCP socket that keeps the same port from everybody else."""
    while True:
        udp, tcp = socket.socket(type=socket.SOCK_DGRAM), socket.socket()
        tcp.bind(("127.0.0.1", 0))
        try:
            udp.bind(tcp.getsockname())
            return udp, tcp
        except OSError:
            udp.close()
            tcp.close()


class DnsServer:
    def __init__(self):
        self._socket, self._tcp_holder = bind_both()
        self.mode = "well"  # or "dead", "slow" or "truncated"
        self._records = {}
        self.others = {}  # the data of one record, by (name, type)
        self.address = "%s:%d" % self._socket.getsockname()
        self.queries = []  # of (name, type)
        self.after_answer = lambda name: None  # called once a name's IPv4 addresses have been chosen
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def set(self, name, *addresses, ttl=300):
        parsed = [ipaddress.ip_address(address) for address in addresses]
        assert all((getattr(each, "ipv4_mapped", None) or each).is_loopback for each in parsed)
        self._records[name] = (parsed, ttl)

    def names(self):
        return {name for name, _ in self.queries}

    def count(self, name):
        return self.queries.count((name, A))

    def _serve(self):
        while (received := self._socket.recvfrom(4096))[0]:
            reply = self._answer(received[0])
            if self.mode == "slow":
                time.sleep(1.2)
            if self.mode == "truncated":
                reply = (
                    reply[:2]
                    + struct.pack("!5H", ANSWER_FLAGS | TRUNCATED, 1, 0, 0, 0)
                    + received[0][HEADER_SIZE:]
                )
            if self.mode != "dead":
                self._socket.sendto(reply, received[1])

    def release_tcp_port(self):
        self._tcp_holder.close()
        return self._socket.getsockname()[1]

    def serve_over_tcp(self, peer):
        while True:
            reply = self._answer(peer.read(int.from_bytes(peer.read(2), "big")))
            peer.send(len(reply).to_bytes(2, "big"), reply)

    def _answer(self, query):
        labels, at = [], HEADER_SIZE
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode("latin-1").lower())
            at += 1 + length
        name, (kind,) = ".".join(labels), struct.unpack_from("!H", query, at + 1)
        addresses, ttl = self._records.get(name, ([], 0))
        self.queries.append((name, kind))
        if kind == A:
            self.after_answer(name)
        answers = [
            struct.pack("!HHHIH", 0xC000 | HEADER_SIZE, kind, 1, ttl, len(address.packed)) + address.packed
            for address in addresses
            if kind == (A if address.version == 4 else AAAA)
        ]
        if data := self.others.get((name, kind)):
            answers = [struct.pack("!HHHIH", 0xC000 | HEADER_SIZE, kind, 1, 60, len(data)) + data]
        flags = ANSWER_FLAGS | (0 if addresses or answers else NO_SUCH_NAME)
        header = query[:2] + struct.pack("!5H", flags, 1, len(answers), 0, 0)
        return header + query[HEADER_SIZE : at + 5] + b"".join(answers)

    def close(self):
        self._socket.sendto(b"", self._socket.getsockname())
        self._thread.join()
        self._socket.close()
        self._tcp_holder.close()
