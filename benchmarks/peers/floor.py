"""What one core can do with bare sends and receives on loopback. Arguments: connections, rounds."""

import json
import resource
import socket
import sys
import time

connections, rounds = map(int, sys.argv[1:])
hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (2 * connections + 64, hard))
with socket.create_server(("127.0.0.1", 0)) as listener:
    sockets = []
    for _ in range(connections):
        sockets.append(socket.create_connection(listener.getsockname()))
        sockets.append(listener.accept()[0])
for sock in sockets:
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def pump():
    for _ in range(rounds):
        for sock in sockets:
            sock.send(bytes(8))
        for sock in sockets:
            sock.recv(4096)


started = time.perf_counter()
pump()
print(json.dumps({"rate": len(sockets) * rounds / (time.perf_counter() - started)}))
