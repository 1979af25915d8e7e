"""Heartbeats in plain asyncio, and a run of them on simloop, which needs Python 3.12 or later.

Usage: heartbeats.py HOSTS BEATS. It prints one JSON line.
"""

import asyncio
import json
import sys
import time

PERIOD_S, LATENCY_S, PORT = 0.1, 0.001, 9000
REACH = (-2, -1, 1, 2)


async def heartbeat(peers, beats):
    """Send a datagram to each peer in every period. Gives how many arrived."""
    heard = []

    class Ear(asyncio.DatagramProtocol):
        def datagram_received(self, data, addr):
            heard.append(data)

    loop = asyncio.get_running_loop()
    transport, _ = await loop.create_datagram_endpoint(Ear, local_addr=("0.0.0.0", PORT))
    for beat in range(beats):
        await asyncio.sleep(PERIOD_S)
        for peer in peers:
            transport.sendto(b"%d" % beat, (peer, PORT))
    await asyncio.sleep(1)
    return len(heard)


async def ring(hosts, beats):
    net = asyncio.get_running_loop().net
    net.set_defaults(latency=(LATENCY_S, LATENCY_S))
    tasks = [
        net.host(f"h{v}").create_task(heartbeat([f"h{(v + d) % hosts}" for d in REACH], beats))
        for v in range(hosts)
    ]
    return sum(await asyncio.gather(*tasks))


if __name__ == "__main__":
    from simloop import SimLoop

    started = time.perf_counter()
    heard = SimLoop(seed=1).run_until_complete(ring(*map(int, sys.argv[1:])))
    print(json.dumps({"messages": heard, "seconds": time.perf_counter() - started}))
