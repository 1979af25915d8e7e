"""With release 0.1.0, this script wrote the folders beside it."""

import vicinal

ROUNDS = {}
ROUNDS["all"] = 12


async def count(node):
    heard = 0
    while node.round < ROUNDS["all"]:
        heard += len(await node.exchange(heard))
    return heard


OPTIONS = {"seed": 1, "workers": 0}
vicinal.run("links.csv", count, out="unnamed", **OPTIONS)
vicinal.run("links.csv", count, faults="radio", out="named", **OPTIONS)
with vicinal.Network("links.csv", count, faults="radio", out="healed", **OPTIONS) as net:
    net.step(4)
    net.heal()
    net.step(4)
    net.inject("radio")
    net.finish()
crashes = ["crash:nodes=a,at=2,restart=6", "crash:nodes=a,at=4"]
vicinal.run("links.csv", count, faults=crashes, out="kept-down", **OPTIONS)

model = vicinal.models.coloring("links.csv", q=5)
vicinal.sample(model, chains=4, rounds=12, out="sample-unnamed", **OPTIONS)
vicinal.sample(model, chains=4, rounds=12, faults="radio", out="sample-named", **OPTIONS)
vicinal.sweep("some.toml")
vicinal.sweep("never.toml")
