"""The format that a file's opening or its name calls for."""

import re

from vicinal.errors import InputError
from vicinal.topologies.formats import quadratic
from vicinal.topologies.text import extension

_BY_OPENING = {
    r"%%?matrixmarket": "matrix-market",
    r"<(\?xml|graphml|gexf|simconf|!)": "xml",
    r'\{\s*".*\}[ \t]*\n\s*datetime,': "k7",
    r'\{\s*"|\[\s*[\[{]\s*["\d-]': "json",
    r"((#|creator|version).*\n\s*+)*+graph\s*\[": "gml",
    r"(c.*\n\s*+)*+p[ \t]+(edges?|col|sp|tw)[ \t]+\d+[ \t]+\d": "dimacs",
    r"(c.*\n\s*+)*+p[ \t]+qubo[ \t]": "qubo",
    rf"(#(?!.*vartype).*\n\s*+)*+{quadratic.VARTYPE}": "coo",
    r"(%.*\n\s*+)*+\*(vertices|network)\b": "pajek",
    r"(#.*\n\s*+)*+(gain\s+\d+\s+\d+|noise\s+\d+\s+-\S+)[ \t]+[-+]?\d": "tossim",
    r"(#.*\n\s*+)*+(\$node_?\(|\$ns_? |\$god_ |set god_ )": "ns2",
    r"#(?! ).*\n# GMT .*\n#.*\n(?!.*\n.*\{)": "adjacency",  # networkx.write_adjlist
}
_BY_EXTENSION = {
    ".mtx": "matrix-market",
    ".gml": "gml",
    ".qubo": "qubo",
    ".coo": "coo",
    ".tgf": "tgf",
    ".adjlist": "adjacency",
    ".movements": "bonnmotion",
    ".ns_movements": "ns2",
    **dict.fromkeys([".graphml", ".xml", ".gexf", ".csc"], "xml"),
    **dict.fromkeys([".json", ".geojson"], "json"),
    **dict.fromkeys([".col", ".clq", ".dimacs"], "dimacs"),
    **dict.fromkeys([".graph", ".metis"], "metis"),
    **dict.fromkeys([".net", ".paj"], "pajek"),
}

_CONVERT = "which is not read here; convert it to GraphML or to a list of edges"
_MODEL = "a model, not a graph; `vicinal sample` reads it"
_NOT_READ = {
    **dict.fromkeys([".xlsx", ".xls", ".ods"], "a spreadsheet; save it as CSV UTF-8"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".bz2", ".xz", ".7z"], "an archive; unpack it"),
    **dict.fromkeys([".npy", ".npz", ".mat", ".h5", ".parquet"], "binary data; save it as CSV"),
    **dict.fromkeys([".pkl", ".pickle", ".gpickle"], "a pickle; load it, and pass the graph"),
    **dict.fromkeys([".shp", ".gpkg", ".kml", ".kmz", ".gpx"], "a map; save it as GeoJSON"),
    **dict.fromkeys([".dot", ".gv"], f"Graphviz's DOT, {_CONVERT}"),
    **dict.fromkeys([".g6", ".s6"], f"graph6 or sparse6, {_CONVERT}"),
    **dict.fromkeys([".yaml", ".yml"], f"YAML, {_CONVERT}"),
    **dict.fromkeys([".uai", ".cnf"], _MODEL),
    ".lg": "a model of logarithms, for toulbar2; save it as .uai",
    ".sif": "Cytoscape's SIF; if each row has one target, give --format edges --columns "
    "source,-,target",
    ".lgl": f"LGL, {_CONVERT}",
}
_NOT_READ_BY_OPENING = {
    r"((//|#).*\n\s*+)*+(strict\s+)?(di)?graph\b[^\n{]*+\s*+\{\s*+(?!['}])": _NOT_READ[".dot"],
    r">>(graph|sparse)6<<": _NOT_READ[".g6"],
    r"(c.*\n\s*+)*+p[ \t]+w?cnf[ \t]|(MARKOV|BAYES)\s+\d+\s*\n": _MODEL,
    r"(c.*\n\s*+)*+p[ \t]+(max|min|asn)[ \t]+\d": f"a DIMACS flow problem, {_CONVERT}",
    r"#.*\n# GMT .*\n#.*\n.*\n.*\{": f"networkx's multiline adjacency list, {_CONVERT}",
    r"(#.*\n)*+LEDA\.GRAPH": f"a LEDA graph, {_CONVERT}",
    r"dl[\s,]+n\s*=": f"UCINET's DL, {_CONVERT}",
    r"nodedef>": f"GUESS's GDF, {_CONVERT}",
    r"\?SNDlib": f"SNDlib's native format, {_CONVERT}",
    r"Topology: \( *\d+ Nodes": f"a BRITE topology, {_CONVERT}",
    r"(\w+ *:.*\n)++\w+_SECTION": "TSPLIB, which is not read here; keep only the rows id x y",
}


def require_readable_name(path: str) -> None:
    if extension(path) in _NOT_READ:
        raise InputError(f"{path} is {_NOT_READ[extension(path)]}")


def recognise(content: bytes, path: str) -> str | None:
    """None for a table."""
    start = content[:100_000].decode("utf-8-sig", "replace").replace("\r\n", "\n")
    start = start.replace("\r", "\n").lstrip()
    for opening, name in _BY_OPENING.items():
        if re.match(opening, start, re.IGNORECASE):
            return name
    for opening, what in _NOT_READ_BY_OPENING.items():
        if re.match(opening, start, re.IGNORECASE):
            raise InputError(f"{path} is {what}")
    return _BY_EXTENSION.get(extension(path))
