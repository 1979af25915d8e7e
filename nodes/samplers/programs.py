"""The node programs that hold the chains. They import no kernel until they run.

Each takes a step in every round, and emits its state whenever it is told `REPORT`.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from vicinal.nodes.node import Node
from vicinal.nodes.samplers.block import DROP_TWINS, REPORT, Block, Recipe
from vicinal.nodes.samplers.hearing import Hearing
from vicinal.nodes.samplers.plain_site import PlainSite
from vicinal.nodes.samplers.records import SEND, UPDATE
from vicinal.nodes.samplers.share import Share
from vicinal.nodes.samplers.threaded_block import ThreadedBlock


async def vertex_sampler(node: Node, recipe: Recipe) -> None:
    """A node that is one vertex: a block of one."""
    share: Share = node.attrs["share"]
    rows = 1 + np.arange(len(node.neighbors))
    block = Block(share, recipe, rows, node.store or node.attrs["start"])
    node.store, hearing = block.state(), Hearing(node, recipe.stale)
    listeners, own_turn = defaultdict(list), 0
    if share.classes is not None and share.neighbor_classes is not None:
        own_turn = share.classes.item(0)
        for neighbor, turn in zip(node.neighbors, share.neighbor_classes.tolist(), strict=True):
            listeners[turn].append(neighbor)
    else:
        listeners[0] += node.neighbors
    if recipe.report_start or node.restarts:
        node.emit(_numbers=share.numbers, **node.store)
    while True:
        round = node.round
        turn = round % recipe.classes
        if recipe.offer:
            block.step(round, round + 1, SEND)
        if not (receivers := listeners[turn]):
            inbox = await node.exchange()
        elif len(receivers) == len(node.neighbors):
            inbox = await node.exchange(block.first_message())  # encoded once for all
        else:
            inbox = await node.exchange(to=dict.fromkeys(receivers, block.first_message()))
        if turn != own_turn:
            hearing.remember(inbox)
        elif (heard := hearing.complete(inbox)) is not None:
            block.hear(slice(1, None), list(heard.values()))
            block.step(round, round + 1, UPDATE)
        if orders := node.inputs:
            _obey(node, block, orders)


async def block_sampler(node: Node, recipe: Recipe) -> None:
    """A node that is a block of vertices, where no fault can strike. Its neighbours are blocks.

    It sends each the rows of the vertices that border on it.
    """
    block = Block(node.attrs["share"], recipe, node.attrs["rows"], node.attrs["start"])
    sent, heard = node.attrs["sent"], node.attrs["heard"]
    _obey(node, block, [REPORT] * recipe.report_start)
    while True:
        round = node.round
        block.step(round, round + 1, SEND)
        inbox = await node.exchange(to={u: block.rows[rows].tobytes() for u, rows in sent.items()})
        for neighbor, messages in inbox.items():
            block.fill(slice(*heard[neighbor]), messages)
        block.step(round, round + 1, UPDATE)
        _obey(node, block, node.inputs)


async def lone_sampler(node: Node, recipe: Recipe, threads: int) -> None:
    """The one block of a run. It needs no barrier, and goes on to whatever round it is told."""
    attrs, round = node.attrs, 0
    block = ThreadedBlock(attrs["share"], recipe, attrs["rows"], attrs["start"], threads)
    _obey(node, block, [REPORT] * recipe.report_start)
    while True:
        await node.exchange()
        *orders, until = node.inputs
        block.step(round, round := until)
        _obey(node, block, orders)


def _obey(node: Node, block: Block | ThreadedBlock, orders: list[Any]) -> None:
    if DROP_TWINS in orders:
        block.drop_twins()
        if node.store:
            node.store = block.state()
    if REPORT in orders:
        node.emit(_numbers=block.share.numbers, **block.state())


async def own_sampler(node: Node, recipe: Recipe, step: Any) -> None:
    """A vertex of a chain of the user's own."""
    site, reports = PlainSite(node, recipe), recipe.report_start or node.restarts
    while True:
        if reports:
            state = {name: node.store[name] for name in ("values", "turns")}
            node.emit(_numbers=np.array([node.index]), **state)
        await step(site)
        site.end_step()
        reports = REPORT in node.inputs
