"""Random graphs as networkx, pandas, R and numpy write them: that graph, or a refusal."""

import csv
import io
import json
import random
from contextlib import suppress

import networkx as nx
import numpy as np
import pytest
from support import offered

from vicinal.errors import InputError
from vicinal.topologies.choices import Request, parse_columns
from vicinal.topologies.files import parse_graph

PLACES = "New York,Bern,San Jose,Oslo,Rio de Janeiro,Lima,Cape Town,Riga,Le Mans,Pisa,Kobe,Graz"
NAMINGS = {
    "from 0": lambda v: v,
    "from 1": lambda v: v + 1,
    "sparse": lambda v: 1000 + 37 * v,
    "names": lambda v: f"n{v}",
    "places": lambda v: PLACES.split(",")[v],
    "tuples": lambda v: divmod(v, 3),
}
ENDS = [
    *[("source", "target"), ("From", "To"), ("u", "v"), ("i", "j"), ("tx", "rx")],
    *[("node_a", "node_b"), ("gene1", "gene2"), ("caller", "callee"), ("start", "end")],
]
EXTRAS = {
    "weight": lambda rng, row: round(rng.uniform(0.1, 9), 2),
    "count": lambda rng, row: rng.randrange(6),
    "t": lambda rng, row: 20 * row,
    "id": lambda rng, row: row,
    "p": lambda rng, row: round(rng.uniform(0.01, 1), 3),
    "kind": lambda rng, row: rng.choice(["road", "rail"]),
    "tx rx": lambda rng, row: rng.choice([90, 100]),
    "start end": lambda rng, row: 10 * rng.randrange(8),
}


def random_graph(rng, namings=tuple(NAMINGS)):
    n = rng.randint(3, 12)
    graph = nx.gnm_random_graph(n, rng.randint(2, 2 * n), seed=rng.randrange(10**6))
    graph.remove_nodes_from(list(nx.isolates(graph)))
    weigh = rng.choice([None, lambda: rng.randint(1, 9), lambda: np.float64(rng.uniform(0.1, 9))])
    for _, _, attrs in graph.edges(data=True) if weigh else ():
        attrs["weight"] = weigh()
    return nx.relabel_nodes(graph, NAMINGS[rng.choice(namings)])


def written(write, *arguments, **options):
    file = io.BytesIO()
    write(*arguments, file, **options)
    return file.getvalue()


def as_csv(rng, rows):
    file = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
    csv.writer(file, delimiter=rng.choice(",;\t "), quoting=quoting).writerows(rows)
    return file.getvalue().encode()


def edge_list(rng):
    graph = random_graph(rng)
    options = {"delimiter": rng.choice("  ,\t"), "data": rng.choice([True, False, ["weight"]])}
    return graph, "g.txt", written(nx.write_edgelist, graph, **options)


def other_networkx(rng):
    graph = random_graph(rng, ["from 0", "from 1", "sparse", "names"])
    name, content = rng.choice(
        [
            ("g.txt", lambda: written(nx.write_adjlist, graph)),
            ("g.graphml", lambda: written(nx.write_graphml, graph)),
            ("g.gexf", lambda: written(nx.write_gexf, graph)),
            ("g.net", lambda: written(nx.write_pajek, graph)),
            ("g.json", lambda: json.dumps(nx.to_dict_of_lists(graph)).encode()),
            ("g.json", lambda: json.dumps(nx.to_dict_of_dicts(graph)).encode()),
        ]
    )
    return graph, name, content()


def data_frame(rng):
    """With a header, extra columns in any order, and perhaps the row names of pandas or R."""
    graph = random_graph(rng)
    ends = rng.choice(ENDS)
    columns = dict(zip(ends, zip(*graph.edges, strict=True), strict=True))
    for names in rng.sample(sorted(EXTRAS), rng.randrange(4)):
        for name in names.split():
            columns.setdefault(name, [EXTRAS[names](rng, row) for row in range(graph.size())])
    order = rng.sample(sorted(columns), len(columns))
    rows = [order, *map(list, zip(*(columns[name] for name in order), strict=True))]
    index = rng.choice([None, None, "", "Unnamed: 0", "R"])
    if index is not None:
        first = [] if index == "R" else [index]
        names = [str(i + 1) if index == "R" else i for i in range(graph.size())]
        rows = [first + order, *([name, *row] for name, row in zip(names, rows[1:], strict=True))]
    return graph, "g.csv", as_csv(rng, rows)


def labelled_matrix(rng):
    graph = random_graph(rng)
    values = nx.to_numpy_array(graph).tolist()
    rows = [["", *graph], *([v, *row] for v, row in zip(graph, values, strict=True))]
    return graph, "g.csv", as_csv(rng, rows)


def numpy_array(rng):
    graph = random_graph(rng, ["from 0", "from 1", "sparse"])
    array = np.array(graph.edges)
    if rng.random() < 0.5:
        graph = nx.convert_node_labels_to_integers(graph)
        array = nx.to_numpy_array(graph)
    style = {"fmt": rng.choice(["%.18e", "%g"]), "delimiter": rng.choice(" ,\t")}
    return graph, "g.txt", written(lambda file: np.savetxt(file, array, **style))


def reading(content, name, columns=None, format=None):
    found = parse_graph(content, Request(name, parse_columns(columns), format))
    edges = {frozenset(found.labels[v] for v in edge) for edge in found.edges.tolist()}
    return set(found.labels), edges


def has_unclear_names(error, content):
    """Nothing in the file says where one name with spaces ends and the next begins."""
    if {"format": "spaced-names"} in offered(error):
        try:
            reading(content, "g.txt", format="spaced-names")
        except InputError as unclear:
            error = unclear
    return "cannot tell where the first name ends" in str(error)


def outcome(export, seed):
    graph, name, content = export(random.Random(seed))
    expected, shown = (set(graph), set(map(frozenset, graph.edges))), content.decode()
    try:
        assert reading(content, name) == expected, f"seed {seed}:\n{shown}"
        return "read"
    except InputError as error:
        if has_unclear_names(error, content):
            return "refused"
        found = []
        for options in offered(error):
            with suppress(InputError):
                found.append(reading(content, name, **options))
        assert expected in found, f"seed {seed}:\n{shown}{error}"
        return "refused"


# The second value is the share that must be read, so that refusing everything does not pass.
EXPORTS = [
    (edge_list, 0.9),
    (other_networkx, 1),
    (data_frame, 0.45),
    (labelled_matrix, 0.95),
    (numpy_array, 0.8),
]


@pytest.mark.parametrize(
    "seeds", [range(300), pytest.param(range(300, 3000), marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(("export", "share"), EXPORTS)
def test_an_export_gives_its_graph_or_a_refusal(export, share, seeds):
    outcomes = [outcome(export, seed) for seed in seeds]
    assert outcomes.count("read") >= share * len(outcomes)
