"""From the ways in which users hold a graph to its regions and edges."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from ._arrays import sparse
from ._errors import Error
from ._table import as_label


class Graph(NamedTuple):
    regions: list[str]
    #: The two ends of one edge after another, as positions in `regions`.
    ends: NDArray[np.uintp]


def read_graph(graph: Any) -> Graph:
    codes, regions = pd.factorize(_pairs(graph).ravel())
    edges = codes.reshape(-1, 2)
    complete = edges[(edges >= 0).all(axis=1)]
    return Graph([as_label(region) for region in regions], complete.ravel().astype(np.uintp))


def _pairs(graph: Any) -> NDArray[Any]:
    """A row for each edge. One with a missing or a repeated end only names its region."""
    if scipy.sparse.issparse(graph):
        adjacency = sparse(graph)
        if adjacency.shape[0] != adjacency.shape[1]:
            raise Error(f"the adjacency matrix has shape {adjacency.shape}; expected a square one")
        regions = np.arange(adjacency.shape[0])
        return np.hstack([adjacency.nonzero(), [regions, regions]]).T
    if isinstance(graph, Mapping):
        graph = [(region, other) for region in graph for other in [None, *graph[region]]]
    pairs = graph.to_numpy() if hasattr(graph, "to_numpy") else graph
    if not isinstance(pairs, np.ndarray):
        pairs = np.array(list(pairs) if np.iterable(pairs) else [], object)
    if pairs.ndim == 2 and len(pairs) == pairs.shape[1] > 2 and pairs.dtype.kind in "biuf":
        names = np.array(getattr(graph, "columns", range(len(pairs))), object)
        labels = [as_label(label) for label in getattr(graph, "index", [])]
        ordered = [as_label(name) for name in names]
        if labels != ordered and set(labels) == set(ordered):
            raise Error("the rows of the adjacency matrix must be in the order of its columns")
        return np.asarray(names[_pairs(scipy.sparse.csr_array(pairs))])
    if pairs.shape[1:] != (2,):
        raise Error(
            "a graph must be pairs of regions, a dict of their neighbours, "
            "or a square adjacency matrix"
        )
    return np.asarray(pairs)
