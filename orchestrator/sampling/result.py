"""What `sample` returns."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.models.comparison import Comparison, compare
from vicinal.models.gibbs import Exact, exact
from vicinal.models.model import Model
from vicinal.models.tables import Floats, Integers
from vicinal.orchestrator.sampling.settings import Settings
from vicinal.topologies.graph import Label, Topology


@dataclass(eq=False, repr=False)
class Samples:
    model: Model
    settings: Settings
    init: Integers | None
    samples: NDArray[np.int32]
    """Chains × vertices, or chains × draws × vertices if `draws` is above 1."""
    rounds: int
    """Steps before the first draw."""
    thin: int
    """Steps between draws."""
    verdict: str
    """`"exact"`, `"proved"`, `"checked"` or `"unchecked"`."""
    reason: str
    """The verdict in words."""
    coins: Mapping[Any, Any]
    stats: dict[str, Any]
    seed: int
    folder: Path | None = None

    def __repr__(self) -> str:
        shape = " × ".join(f"{size:,}" for size in self.samples.shape)
        return f"<Samples {shape} of {self.model.name}, {self.verdict} at round {self.rounds:,}>"

    @property
    def algorithm(self) -> str:
        """The one that ran, which `auto` may have chosen."""
        return self.settings.name

    @property
    def nodes(self) -> list[Label]:
        """The vertex of each column."""
        return self.model.nodes

    @property
    def draws(self) -> NDArray[np.int32]:
        """The samples as chains × draws × vertices, whatever the number of draws."""
        return self.samples if self.samples.ndim == 3 else self.samples[:, None]

    @cached_property
    def marginals(self) -> Mapping[Label, Floats]:
        """Vertex → the frequency of each of its values."""
        return _ByVertex(self.model.topology, self._marginal)

    @cached_property
    def standard_errors(self) -> Mapping[Label, Floats]:
        """Those of the marginals, from the spread between chains; NaN if there is only one."""
        return _ByVertex(self.model.topology, self._standard_error)

    def check(self, truth: Exact | None = None) -> Comparison:
        """Compare each chain's first draw with the exact law, if the model is narrow."""
        return compare(self.draws[:, 0], truth or exact(self.model))

    def to_arviz(self) -> Any:
        """The draws for the installed ArviZ, as one variable `x` over chain, draw and vertex.

        That is a DataTree for ArviZ 1, and InferenceData for the ArviZ 0 that Python 3.11 gets.
        """
        plain_labels = len(kinds := set(map(type, self.nodes))) == 1 and kinds <= {int, str}
        posterior: dict[str, Any] = {"x": self.draws}
        axes: dict[str, Any] = {
            "dims": {"x": ["vertex"]},
            "coords": {"vertex": self.nodes if plain_labels else list(map(repr, self.nodes))},
        }
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(more chains|chain dimension)")  # as is usual here
            try:
                import arviz
            except ImportError:
                raise InputError(
                    "to_arviz needs Vicinal's extra: pip install '.[arviz]' in its folder"
                ) from None
            if arviz.__version__.startswith("0."):
                return arviz.from_dict(posterior=posterior, **axes)
            return arviz.from_dict({"posterior": posterior}, **axes)

    def _marginal(self, vertex: int) -> Floats:
        values = self.draws[:, :, vertex].ravel(order="K")
        return np.bincount(values, minlength=self.model.sizes[vertex]) / len(values)

    def _standard_error(self, vertex: int) -> Floats:
        (chains, draws, _), q = self.draws.shape, self.model.sizes[vertex]
        if chains == 1:
            return np.full(q, np.nan)
        mean = squares = self._marginal(vertex)
        if draws > 1:
            cells = self.draws[:, :, vertex] + q * np.arange(chains)[:, None]
            seen, counts = np.unique(cells, return_counts=True)
            squares = np.bincount(seen % q, np.square(counts / draws), q) / chains
        return np.sqrt(np.maximum(squares - mean**2, 0) / (chains - 1))


class _ByVertex(Mapping[Label, Floats]):
    """Computed on use, since a row for every vertex may be far larger than the samples."""

    def __init__(self, topology: Topology, compute: Callable[[int], Floats]) -> None:
        self._topology = topology
        self._compute = compute

    def __getitem__(self, label: Label) -> Floats:
        try:
            vertex = self._topology.number(label)
        except InputError:
            raise KeyError(label) from None
        return self._compute(vertex)

    def __iter__(self) -> Iterator[Label]:
        return iter(self._topology.labels)

    def __len__(self) -> int:
        return self._topology.n

    def __repr__(self) -> str:
        return repr(dict(self))
