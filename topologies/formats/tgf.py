"""The Trivial Graph Format: vertices, a line `#`, and edges; each may end in a label."""

from vicinal import specs
from vicinal.errors import InputError
from vicinal.topologies.builder import Builder
from vicinal.topologies.formats import numbered


def read(text: str, path: str) -> Builder:
    builder = Builder("read as TGF, each vertex named by its id")
    size = 1  # of the ids that open a line
    with numbered.lines_of_words(text, path, comment=()) as lines:
        for words in lines:
            ids, label = list(map(specs.label, words[:size])), " ".join(words[size:])
            attrs = {"label": label} if label else None
            if words == ["#"]:
                size = 2
            elif size == 1:
                builder.declare(ids[0], attrs)
            elif len(ids) < size:
                raise InputError("an edge needs two vertices")
            else:
                builder.edge(ids[0], ids[1], attrs)
    return builder
