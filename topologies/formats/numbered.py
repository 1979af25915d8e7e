"""What formats such as DIMACS share: lines of words about vertices numbered from 1."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vicinal.errors import InputError
from vicinal.limits import require_memory
from vicinal.topologies.builder import Builder
from vicinal.topologies.graph import Topology
from vicinal.wording import quoted


@contextmanager
def lines_of_words(
    text: str,
    path: str,
    comment: str | tuple[str, ...],
    split: Callable[[str], list[str]] = str.split,
    keep_empty: bool = False,
) -> Iterator[Iterator[list[str]]]:
    """Gives the words of each line; an `InputError` in the block gets the line being read."""
    current = 1

    def each() -> Iterator[list[str]]:
        nonlocal current
        for number, line in enumerate(text.split("\n"), start=1):
            words = split(line)
            if not words[0].lower().startswith(comment) if words else keep_empty:
                current = number
                yield words

    try:
        yield each()
    except InputError as error:
        raise InputError(f"{path}, line {current}: {error}") from None


def natural(word: str) -> int:
    if not (word.isascii() and word.isdigit() and len(word) < 19):
        raise InputError(f"expected a whole number, got {quoted(word)}")
    return int(word)


def declare_vertices(builder: Builder, count: int, first: int = 1) -> None:
    require_memory(f"a graph of {count:,} vertices", 200 * count)
    builder.vertices(range(first, first + count))


def vertex(word: str, builder: Builder) -> int:
    label = natural(word)
    if label not in builder.numbers:
        raise InputError(f"vertex {label} is outside 1 to {len(builder.numbers)}")
    return label


def numbered_edges(graph: Topology) -> list[tuple[int, int, float | None]]:
    """Each edge's ends, counted from 1, and its weight if that is a number."""
    edges = graph.edges.tolist()
    weights = (graph.edge_attrs.get((u, v), {}).get("weight") for u, v in edges)
    return [
        (u + 1, v + 1, weight if type(weight) in (int, float) else None)
        for (u, v), weight in zip(edges, weights, strict=True)
    ]
