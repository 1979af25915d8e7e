"""The records that kernels read. One refers to another by its place in an array of them."""

from typing import Any

import numpy as np


def _record(**names_by_type: str) -> np.dtype[Any]:
    fields = [(name, kind) for kind, names in names_by_type.items() for name in names.split()]
    return np.dtype(fields, align=True)


# The kernel that redraws a vertex.
BY_ODDS, BY_REJECTION, BY_WEIGHTS = range(3)

# `slots` and `factors` are the places of its first ones. Its tables are all `diagonal`, or some of
# them `attract`; they are `mild` if no product of their entries overflows.
VERTEX = _record(
    u8="secret", i4="law slots degree factors factor_count", u1="kernel diagonal attracts mild"
)
# `row` is the neighbour's vertex number in a share, and the row of its message in a block.
SLOT = _record(i4="row table")
# Its entries begin at `start`. `odds` is the weight of the value 0 over that of 1.
LAW = _record(f8="odds", i8="start", i4="q allowed even")
# `array` is 0 if the table is diagonal: then equal values gain `gain` in the logarithm, and its
# entries are `same` and `different`. A dense one has `size` bytes, and a row of `stride` bytes for
# each of the neighbour's values up to `last`.
TABLE = _record(f8="gain same different", i8="array size stride last")
# `array` is 0 for a clause.
FACTOR = _record(u8="secret", i8="array size members member_count own_axis")
# `port` is -1 for the vertex itself. A clause's member has its forbidden value as `last`.
MEMBER = _record(i8="stride", i4="port last")
# Up to 64 vertices from `row` on, with a bit of `filled` for each, and their largest degree.
STRIP = _record(i8="row filled first_port ports attracts")

# What a kernel is given. All of the first kind are addresses.
BLOCK = _record(
    i8="vertices numbers held slots laws logs chances support cumulative tables odds factors "
    "members coin_secrets edge_tallies factor_tallies turns values offers twins spare "
    "strips strip_turns strip_secrets strip_law_odds strip_degrees strip_rows strip_odds "
    "zeros p q picked "
    "count rows stride first_chain chains width words groups classes n all_by_odds last_apart",
    u8="shared_secret",
    f8="activation",
)
SEND, UPDATE = 1, 2  # the halves of a step
