"""Grows a breadth-first tree in each component, and finds out when it is complete.

Every vertex starts a wave, and joins any stronger one that reaches it. A vertex echoes to its
parent once all its neighbours are in its wave and all its children have echoed. Only the strongest
wave can cover the component, so only its root hears all echoes. That root then names the step at
which all stop: about three times its eccentricity.
"""

from typing import Any, NamedTuple

from vicinal.nodes.node import Node
from vicinal.nodes.programs._lockstep import Lockstep
from vicinal.nodes.programs._vertex import rank


class Tree(NamedTuple):
    root: Any
    parent: Any
    depth: int
    children: list[Any]
    size: int  # of this vertex's subtree
    total: float  # of the values in it
    height: int  # of the whole tree


class _State(NamedTuple):
    root: Any
    parent: Any = None
    depth: int = 0
    echo: list[Any] | None = None  # the subtree's size, total and greatest depth
    ending: list[int] | None = None  # the last step, and the tree's height


def most_tree_steps(node: Node) -> int:
    """An eccentricity is less than n."""
    return 3 * node.n + 3


async def grow_tree(node: Node, steps: Lockstep, root: Any = None, value: float = 0) -> Tree:
    """The root is `root` in its component, and the largest label in any other."""

    def strength(label: Any) -> list[Any]:
        return [label == root, rank(label)]

    mine, told, to_beat = _State(node.id), None, strength(node.id)
    theirs: dict[Any, _State] = {}
    children: list[Any] = []
    while mine.ending is None or steps.count < mine.ending[0]:
        if told is None or mine.root != told.root:
            node.emit(root=mine.root, depth=mine.depth)
        inbox = await steps.exchange(None if mine is told else list(mine))
        told = mine
        for u, news in inbox.items():
            if news:
                theirs[u] = state = _State._make(news)
                if state.root != mine.root and strength(state.root) > to_beat:
                    mine, to_beat = _State(state.root, u, state.depth + 1), strength(state.root)
                if state.ending and not mine.ending:
                    mine = mine._replace(ending=state.ending)
        if not mine.echo and all(state.root == mine.root for state in theirs.values()):
            children = [u for u in node.neighbors if theirs[u].parent == node.id]
            mine = _echoed(mine, [theirs[u].echo for u in children], value, steps.count)
    assert mine.echo
    size, total, _ = mine.echo
    return Tree(mine.root, mine.parent, mine.depth, children, size, total, mine.ending[1])


def _echoed(mine: _State, echoes: list[Any], value: float, step: int) -> _State:
    if not all(echoes):
        return mine
    sizes, totals, depths = zip([1, value, mine.depth], *echoes, strict=True)
    height = max(depths)
    ending = [step + height, height] if mine.parent is None else None
    return mine._replace(echo=[sum(sizes), sum(totals), height], ending=ending)
