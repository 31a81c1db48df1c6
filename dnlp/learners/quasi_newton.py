"""L-BFGS (Nocedal, 1980) and, for an L1 penalty, OWL-QN (Andrew and Gao, 2007)."""

from collections import deque
from collections.abc import Callable, Generator

import numpy as np

from dnlp.kernels.cpu.vectors import add_scaled, dot

_MOST_HALVINGS = 20
_LONGEST_MOVE = 10.0  # Of any weight in a step. Early guesses at the curvature can be far too low.


def minimize(
    evaluate: Callable[[], tuple[float, np.ndarray]],
    x: np.ndarray,
    l1: float,
    scale: np.ndarray,
    memory: int,
) -> Generator[float, None, None]:
    """Change `x` in place to lower `evaluate() + l1 * sum(abs(x))`, until no step does.

    Args:
        evaluate: the smooth part of the objective at `x`, and its gradient.
        scale: a guess at the diagonal of the inverse Hessian, up to a constant.
        memory: how many past steps refine that guess.

    Yields:
        The objective at the start, and after each step.
    """

    def objective() -> tuple[float, np.ndarray]:
        value, gradient = evaluate()
        return value + (l1 and l1 * np.abs(x).sum(dtype=float)), gradient

    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=memory)
    value, gradient = objective()
    while True:
        yield value
        slope = _pseudo_gradient(x, gradient, l1) if l1 else gradient
        direction, start = _descent(slope, history, scale), x.copy()
        if l1:
            direction *= direction * slope < 0
            orthant = np.where(x == 0, -slope, x)  # Its signs, in which the penalty is linear.
        furthest = max(direction.max(), -direction.min(), 1e-30)
        size = min(1.0, (_LONGEST_MOVE if history else 1.0) / float(furthest))
        for _ in range(_MOST_HALVINGS):
            x[:] = start
            add_scaled(x, size, direction)
            if l1:
                x *= x * orthant > 0
            new_value, new_gradient = objective()
            step = x - start
            if new_value < value + 1e-4 * min(0, dot(slope, step)):
                break
            size /= 2 if history else 8
        else:
            x[:] = start
            return
        change = np.subtract(new_gradient, gradient, out=gradient)
        if (curvature := dot(step, change)) > 0:
            history.append((step, change, curvature))
        value, gradient = new_value, new_gradient


def _pseudo_gradient(x: np.ndarray, gradient: np.ndarray, l1: float) -> np.ndarray:
    """The steepest slope with the penalty. At 0, the penalty cancels as much as it can."""
    return gradient + np.where(x == 0, -gradient.clip(-l1, l1), np.float32(l1) * np.sign(x))


def _descent(slope: np.ndarray, history: deque, scale: np.ndarray) -> np.ndarray:
    """`-inverse Hessian @ slope`, by the two-loop recursion."""
    direction, shares = -slope, []
    for step, change, curvature in reversed(history):
        shares.append(dot(step, direction) / curvature)
        add_scaled(direction, -shares[-1], change)
    direction *= scale
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / dot(change, scale * change)
    for step, change, curvature in history:
        add_scaled(direction, shares.pop() - dot(change, direction) / curvature, step)
    return direction
