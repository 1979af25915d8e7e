SOLD = []


async def buy(node):
    SOLD.append(node.id)
    await node.exchange()
    return len(SOLD)
