"""Tries each `tcp|udp,HOST[,PORT]` with no proxy, and prints who answered or why nobody did."""

import socket
import sys


def reach(kind, host, port=7007):
    kind = socket.SOCK_STREAM if kind == "tcp" else socket.SOCK_DGRAM
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, int(port), type=kind))
    except socket.gaierror:
        return "unknown"
    with socket.socket(family, kind) as peer:
        try:
            peer.connect(address)
            sent = b"x" * 60_000
            peer.sendall(sent)
            if kind == socket.SOCK_DGRAM:
                reply = peer.recv(70_000)
        except ConnectionRefusedError:
            return "refused"
        if kind == socket.SOCK_STREAM:
            peer.shutdown(socket.SHUT_WR)
            reply = peer.makefile("rb").read()
    who, echo = reply.split(b"\n")
    assert echo == sent
    return who.decode()


print(*(reach(*word.split(",")) for word in sys.argv[1:]))
