"""Distributions over discrete variables, as products of factors."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from dnlp.data.arrays import numbered
from dnlp.devices import to_device
from dnlp.errors import require_positive, require_rate, suggest
from dnlp.structs import bayes_net
from dnlp.structs.messages import NEVER, Propagation, Schedule, is_never
from dnlp.structs.wiring import Wiring

Variable = int | str
# Some variables' values, each one or (B,); or (B, V) with -1 for unknown; or a (B, V, S) mask.
Evidence = Mapping[Any, Any] | Tensor


class FactorGraph:
    """A batch of distributions over the same V variables, of which the largest has S values.

    An assignment scores the sum of its factors' scores, and -inf forbids it. Results are exact if
    the graph has no loops, and otherwise those of loopy belief propagation. They are lazy, and the
    partition, marginals and `log_prob` are differentiable.

    Args:
        sizes: how many values each variable has, in a list or by name.
        factors: pairs of variables and scores. The variables are the k of one factor, or (F, k) for
            a template of F factors. The scores have an axis for each of the k, and broadcast to
            (B, ...) or (B, F, ...), so one table may serve a whole template and batch.
        damping: the share of its last value that a message keeps, in a graph with loops.
        iterations: the most rounds of messages there.
        tolerance: they have converged when none moves by more than this share of 1 + its size. By
            default it suits the precision of the scores.
    """

    def __init__(
        self,
        sizes: Sequence[int] | Mapping[str, int],
        factors: Iterable[tuple[Any, Tensor]],
        damping: float = 0.5,
        iterations: int = 200,
        tolerance: float | None = None,
    ) -> None:
        require_rate(damping=damping)
        require_positive(iterations=iterations, tolerance=tolerance, variables=len(sizes))
        self.names = numbered(sizes) if isinstance(sizes, Mapping) else {}
        self.sizes = np.array(list(sizes.values()) if isinstance(sizes, Mapping) else sizes)
        require_positive(**{"each variable's size": self.sizes.min()})
        given = [(variables, torch.as_tensor(scores)) for variables, scores in factors]
        is_double = any(scores.dtype == torch.float64 for _, scores in given)
        dtype = torch.float64 if is_double else torch.float32
        self._factors = [self._template(variables, x.to(dtype)) for variables, x in given]
        if len(batches := {len(table) for _, table, _ in self._factors} - {1}) > 1:
            raise ValueError(f"the factors' batches differ in size: {sorted(batches)}")

        device = given[0][1].device if given else torch.get_default_device()
        beyond = to_device(np.arange(self.sizes.max()) >= self.sizes[:, None], device)
        self._own = (NEVER * beyond.to(dtype)).expand(max(batches, default=1), -1, -1)
        for scope, table, _ in self._factors:
            if scope.shape[1] == 1:
                table = F.pad(table, (0, beyond.shape[1] - table.shape[2]))
                table = table.expand(len(self._own), len(scope), -1)
                self._own = self._own.index_add(1, to_device(scope[:, 0], device), table)
        joining = [(scope, table) for scope, table, _ in self._factors if scope.shape[1] > 1]
        self._wiring = Wiring(len(self.sizes), [scope for scope, _ in joining])
        self._tables = [table for _, table in joining]
        rounding = torch.finfo(dtype).eps
        self._schedule = Schedule(damping, iterations, tolerance or rounding**0.6)
        if self.is_exact:  # News has then crossed the whole graph.
            self._schedule = Schedule(0, 2 * self._wiring.height + 1, rounding**0.8)

    @classmethod
    def from_bayes_net(cls, nodes: bayes_net.Nodes, **settings: Any) -> Self:
        """A Bayesian network. Its loops are merged into one factor if that is small, to be exact.

        Args:
            nodes: by name, a variable's parents and its table of probabilities. That has an axis
                for each parent and then one for the variable, and may have a batch axis first.
        """
        return cls(*bayes_net.as_factors(nodes), **settings)

    def _numbers(self, variables: Any) -> np.ndarray:
        found = np.array(variables.cpu().numpy() if isinstance(variables, Tensor) else variables)
        if found.dtype.kind == "U":
            for name in sorted(set(found.ravel().tolist()) - self.names.keys()):
                raise ValueError(f"there is no variable '{name}'. {suggest(name, self.names)}")
            return np.vectorize(self.names.get)(found)
        are_whole = found.dtype.kind in "iu" or not found.size
        if not are_whole or ((found < 0) | (found >= len(self.sizes))).any():
            raise ValueError(f"a variable is a name, or a number from 0 to {len(self.sizes) - 1}")
        return found.astype(np.int64)

    def _template(self, variables: Any, scores: Tensor) -> tuple[np.ndarray, Tensor, bool]:
        """(F, k) variables, (B or 1, F or 1, ...) scores, and whether it is a single factor."""
        scope = np.atleast_1d(self._numbers(variables))
        is_single, extra = scope.ndim == 1, scores.dim() - scope.shape[-1]
        if not (scope.ndim <= 2 and scope.shape[-1] and 0 <= extra <= scope.ndim):
            raise ValueError(
                f"variables of shape {scope.shape} do not fit scores of shape {tuple(scores.shape)}"
            )
        table = scores[(None,) * (scope.ndim - extra)]
        scope, table = (scope[None], table[:, None]) if is_single else (scope, table)
        for row in scope[(self.sizes[scope] != table.shape[2:]).any(1)]:
            raise ValueError(
                f"the variables {row.tolist()} have {self.sizes[row].tolist()} values, but their "
                f"scores are {tuple(scores.shape)}"
            )
        if table.shape[1] not in (1, len(scope)):
            raise ValueError(f"{len(scope)} factors cannot have {table.shape[1]} tables of scores")
        if (np.diff(np.sort(scope, 1)) == 0).any():
            raise ValueError("a factor cannot have the same variable twice")
        return scope, table.clamp_min(NEVER), is_single

    @property
    def is_exact(self) -> bool:
        """Whether the graph has no loops."""
        return self._wiring.is_forest

    @cached_property
    def _sums(self) -> Propagation:
        return Propagation(self._wiring, self._own, self._tables, self._schedule)

    @cached_property
    def _maxima(self) -> Propagation:
        return Propagation(self._wiring, self._own, self._tables, self._schedule, maximises=True)

    @property
    def converged(self) -> Tensor:
        """(B,) whether sum-product settled. All results but `argmax` rest on that."""
        return self._sums.converged

    @property
    def argmax_converged(self) -> Tensor:
        """(B,) the same of max-product; and that loops did not lead it to a forbidden `argmax`."""
        is_lost = is_never(self._score(self.argmax.clamp_min(0))) & (self.argmax[:, 0] >= 0)
        return self._maxima.converged & ~is_lost

    @property
    def argmax(self) -> Tensor:
        """(B, V) the best assignment, or -1 throughout if none is possible."""
        return self._maxima.assignment

    @property
    def log_partition(self) -> Tensor:
        """(B,) log Z, the log of the summed exp(score) of all assignments."""
        return self._sums.log_partition().to(self._own.dtype)

    def _beliefs(self) -> tuple[Tensor, list[Tensor]]:
        of_variables, of_factors = self._sums.beliefs(self._sums.differentiable_messages())
        is_possible = ~is_never(of_variables).all(2).any(1)

        def normalised(scores: Tensor) -> Tensor:
            return (scores.flatten(2).softmax(2) * is_possible[:, None, None]).view(scores.shape)

        return normalised(of_variables), list(map(normalised, of_factors))

    @property
    def marginals(self) -> Tensor:
        """(B, V, S) the probability of each value. All are 0 if no assignment is possible."""
        return self._beliefs()[0]

    def marginal(self, variable: Variable) -> Tensor:
        """(B, size) those of one variable."""
        index = int(self._numbers(variable))
        return self.marginals[:, index, : self.sizes[index]]

    @property
    def scopes(self) -> list[Any]:
        """For each of `factors`, its variables: by name, if they have names."""
        labels = np.array(list(self.names) or range(len(self.sizes)))
        return [labels[x[0] if is_single else x].tolist() for x, _, is_single in self._factors]

    @property
    def factor_marginals(self) -> list[Tensor]:
        """For each of `factors`, (B, ...) or (B, F, ...) the probability of each of its entries."""
        of_variables, of_factors = self._beliefs()
        found = []
        for scope, table, is_single in self._factors:
            is_own = scope.shape[1] == 1
            own = of_variables[:, scope[:, 0], : table.shape[2]] if is_own else of_factors.pop(0)
            found.append(own[:, 0] if is_single else own)
        return found

    def support(self, factor: int) -> Tensor:
        """(B, V, S) the summed log messages from one of `factors`, which joins several variables.

        As scores of single variables, they would stand in for it and leave the marginals the same.
        """
        if self._factors[factor][0].shape[1] == 1:
            raise ValueError("this factor has one variable, so its message is its scores")
        template = sum(scope.shape[1] > 1 for scope, _, _ in self._factors[:factor])
        messages = list(self._sums.by_template(self._sums.differentiable_messages()))[template]
        total = torch.zeros_like(self._own)
        for variables, message in zip(self._factors[factor][0].T, messages, strict=True):
            message = F.pad(message.mT, (0, total.shape[2] - message.shape[1]))
            total = total.index_add(1, to_device(variables.copy(), total.device), message)
        return total.masked_fill(is_never(total), -torch.inf)

    def _values(self, evidence: Evidence) -> Tensor:
        """Evidence as (B or 1, V) values, or as a mask."""
        device, (_, count, most) = self._own.device, self._own.shape
        if isinstance(evidence, Mapping):
            wrong = ValueError("a variable's value is a whole number, or one for each of the batch")
            try:
                given = [torch.as_tensor(x, device=device).reshape(-1) for x in evidence.values()]
            except (TypeError, ValueError) as error:
                raise wrong from error
            if any(x.is_floating_point() for x in given) or len(set(map(len, given)) - {1}) > 1:
                raise wrong
            values = torch.full((max(map(len, given), default=1), count), -1, device=device)
            for variable, value in zip(evidence, given, strict=True):
                values[:, int(self._numbers(variable))] = value
        else:
            values = torch.as_tensor(evidence, device=device)
        is_mask = values.dim() == 3 and values.dtype == torch.bool
        shape = (count, most) if is_mask else (count,)
        if values.shape[1:] != shape or values.is_floating_point():
            raise ValueError(f"expected (B, {count}) integers or a mask: {tuple(values.shape)}")
        if 1 not in (len(values), len(self._own)) and len(values) != len(self._own):
            raise ValueError(f"{len(values)} rows of values do not fit {len(self._own)} of scores")
        if not is_mask and ((values < -1) | (values >= to_device(self.sizes, device))).any():
            raise ValueError("a variable's value must be from 0 to below its size, or -1")
        return values if is_mask else values.long()

    def given(self, evidence: Evidence) -> Self:
        """The distribution over the assignments that keep to the evidence."""
        if (allowed := self._values(evidence)).dim() == 2:
            options = torch.arange(self._own.shape[2], device=allowed.device)
            allowed = (allowed[..., None] == options) | (allowed[..., None] < 0)
        graph = copy.copy(self)
        vars(graph).pop("_sums", None), vars(graph).pop("_maxima", None)
        graph._own = self._own.where(allowed, NEVER)
        return graph

    def log_prob(self, evidence: Evidence) -> Tensor:
        """(B,) the log probability of an assignment, or of all that keep to partial evidence."""
        values = self._values(evidence)
        is_whole = values.dim() == 2 and bool((values >= 0).all())
        mass = self._score(values) if is_whole else self.given(values)._sums.log_partition()
        found = (mass - self._sums.log_partition()).masked_fill(is_never(mass), -torch.inf)
        return found.to(self._own.dtype)

    def loss(self, evidence: Evidence) -> Tensor:
        """(B,) the negative of `log_prob`."""
        return -self.log_prob(evidence)

    def _score(self, values: Tensor) -> Tensor:
        terms = [self._own.take_along_dim(values[..., None], 2)[..., 0]]
        for scope, table in zip(self._wiring.scopes, self._tables, strict=True):
            places = torch.zeros((), dtype=torch.long, device=values.device)
            for variables, size in zip(scope.T, table.shape[2:], strict=True):
                places = places * size + values[:, variables]
            terms.append(table.flatten(2).take_along_dim(places[..., None], 2)[..., 0])
        return sum((x.double().sum(1) for x in terms[1:]), terms[0].double().sum(1))
