"""The supervised losses, as functions of a linear model's scores."""

import math
from enum import IntEnum

from tddl_nb.kernels.jit import Floats, kernel


class Loss(IntEnum):
    LOGISTIC = 0  # one score; the target is -1 or +1
    SOFTMAX = 1  # a score a class; the target is the index of the class
    SQUARED = 2  # a score and a target an output


@kernel
def logistic(scores: Floats, target: Floats, gradient: Floats) -> float:
    """Return ``log(1 + exp(-y s))`` and write its derivative."""
    margin = target[0] * scores[0]
    small = math.exp(-abs(margin))
    gradient[0] = -target[0] * (small if margin > 0.0 else 1.0) / (1.0 + small)
    return max(-margin, 0.0) + math.log1p(small)


@kernel
def softmax(scores: Floats, target: Floats, gradient: Floats) -> float:
    """Return ``log(sum(exp(s))) - s[y]`` and write its gradient."""
    label, top, total = int(target[0]), scores[0], 0.0
    for score in scores:
        top = max(top, score)
    for i in range(len(scores)):
        gradient[i] = math.exp(scores[i] - top)
        total += gradient[i]
    for i in range(len(scores)):
        gradient[i] /= total
    gradient[label] -= 1.0
    return math.log(total) + top - scores[label]


@kernel
def squared(scores: Floats, target: Floats, gradient: Floats) -> float:
    """Return ``||s - y||^2 / 2`` and write its gradient."""
    total = 0.0
    for i in range(len(scores)):
        gradient[i] = scores[i] - target[i]
        total += gradient[i] ** 2
    return total / 2


@kernel
def total_loss(
    loss: int, scores: Floats, targets: Floats, weights: Floats, share: float, gradients: Floats
) -> float:
    """Return ``share`` times the sum of the weighted losses; write its gradient in the scores."""
    total = 0.0
    for n in range(len(scores)):
        if loss == Loss.LOGISTIC:
            value = logistic(scores[n], targets[n], gradients[n])
        elif loss == Loss.SOFTMAX:
            value = softmax(scores[n], targets[n], gradients[n])
        else:
            value = squared(scores[n], targets[n], gradients[n])
        total += share * weights[n] * value
        for i in range(scores.shape[1]):
            gradients[n, i] *= share * weights[n]
    return total
