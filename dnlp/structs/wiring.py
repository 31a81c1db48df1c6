"""The shape of a factor graph: which variables each factor joins."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csgraph

from dnlp.data.arrays import offsets_of


class Wiring:
    """Edges run between factors and variables, by template, then by axis, then by factor.

    Args:
        variables: how many there are.
        scopes: for each template, (F, k) the variables of its factors.
    """

    def __init__(self, variables: int, scopes: Sequence[np.ndarray]) -> None:
        self.variables, self.scopes = variables, scopes
        self._nodes = variables + offsets_of([len(scope) for scope in scopes])
        factors = [
            np.tile(np.arange(len(scope)) + first, scope.shape[1])
            for scope, first in zip(scopes, self._nodes, strict=False)
        ]
        none = np.empty(0, np.int64)
        self.ends = np.concatenate([none, *(scope.T.ravel() for scope in scopes)])  # Of each edge.
        edges = np.ones(len(self.ends)), (self.ends, np.concatenate([none, *factors]))
        self._graph = coo_array(edges, shape=(self._nodes[-1],) * 2).tocsr()
        pieces = csgraph.connected_components(self._graph, directed=False)[1]
        self.roots = np.unique(pieces, return_index=True)[1]  # A variable in each piece.
        self.is_forest = bool(len(self.ends) == self._nodes[-1] - len(self.roots))

    @cached_property
    def _steps(self) -> np.ndarray:
        """From a root to each variable, and then to each factor."""
        return csgraph.dijkstra(self._graph, False, self.roots, min_only=True)

    @property
    def height(self) -> int:
        """The most factors that a walk out from a root passes."""
        return (int(self._steps.max()) + 1) // 2

    def outward(self) -> Iterator[tuple[int, list[tuple[int, int, int]]]]:
        """Each variable, nearest a root first, with the template, axis and factor of its edges."""
        edges: list[list[tuple[int, int, int]]] = [[] for _ in range(self.variables)]
        for template, scope in enumerate(self.scopes):
            for (factor, axis), variable in np.ndenumerate(scope):
                edges[variable].append((template, axis, factor))
        return ((x, edges[x]) for x in self._steps[: self.variables].argsort(stable=True).tolist())
