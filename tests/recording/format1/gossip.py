"""The program of the stored run beside it, which every release must open. Change neither."""


async def gossip(node, rounds):
    best = node.store.get("best", node.id)
    for _ in range(rounds):
        inbox = await node.exchange((best, node.round))
        best = max([best, *(value for value, _ in inbox.values()), *node.inputs])
        node.store["best"] = best
        node.emit(best=best)
    return {"best": best, "heard": set(inbox)}
