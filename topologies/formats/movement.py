"""Where vertices start, in the movement files of ns-2 and BonnMotion."""

import re

from vicinal.errors import InputError
from vicinal.topologies import positions
from vicinal.topologies.builder import Builder
from vicinal.topologies.formats import numbered
from vicinal.topologies.tables import cells
from vicinal.wording import counted, quoted

_NS2_VERTEX = re.compile(r"\$node_?\((\d{1,18})\)")


def read_ns2(text: str, path: str) -> Builder:
    points: dict[int, dict[str, float]] = {}
    skipped = 0
    with numbered.lines_of_words(text, path, comment="#") as lines:
        for words in lines:
            vertex = _NS2_VERTEX.search(" ".join(words))
            point = points.setdefault(int(vertex[1]), {}) if vertex else {}
            match words:
                case [_, "set", "X_" | "Y_" | "Z_" as axis, value] if vertex:
                    point.setdefault(axis, cells.number(value, axis))
                case _:
                    skipped += 1
    builder = _first_positions("ns-2")
    for label, point in sorted(points.items()):
        if not {"X_", "Y_"} <= point.keys():
            raise InputError(f"{path}: $node_({label}) has no 'set X_' or no 'set Y_'")
        builder.declare(label, positions.attributes([point[axis] for axis in sorted(point)]))
    if skipped:
        builder.notes.append(f"skipped {counted(skipped, 'line')} of moves and other commands")
    return builder


def read_bonnmotion(text: str, path: str) -> Builder:
    """A line for each vertex: time, x and y, over and over; also z, after a line `#3D`."""
    size = 4 if re.match(r"\s*#\s*3D", text) else 3
    builder = _first_positions("BonnMotion")
    with numbered.lines_of_words(text, path, comment="#") as lines:
        for label, words in enumerate(lines):
            if len(words) % size:
                expected = " ".join(["TIME", *"XYZ"][:size])
                raise InputError(f"expected {expected}, repeated, got {quoted(' '.join(words))}")
            point = [cells.number(word, "a coordinate") for word in words[1:size]]
            builder.declare(label, positions.attributes(point))
    return builder


def _first_positions(name: str) -> Builder:
    builder = Builder(f"read as the first positions of {name} movements")
    builder.only_positions = builder.axes_are_known = True
    return builder
