"""What a network is trained to reduce. Each function gives a value for every [member, row]."""

import torch
from torch import Tensor
from torch.nn import functional

from cogserve_services.dqn.values import pick


def bellman(value: Tensor, target: Tensor) -> Tensor:
    """The squared error of Q(s, a) against r + gamma V(s'), halved."""
    return 0.5 * (value - target).square()


def large_margin(values: Tensor, shown: Tensor, margin: float) -> Tensor:
    """DQfD (Hester et al. 2018): max over a of [Q(s, a) + margin if a was not shown], less Q(s, shown)."""
    handicap = torch.full_like(values, margin).scatter_(2, shown.unsqueeze(2), 0.0)
    return (values + handicap).max(dim=2).values - pick(values, shown)


def conservative(values: Tensor, shown: Tensor) -> Tensor:
    """CQL (Kumar et al. 2020): ln sum exp Q(s, a), less Q(s, shown). Alone, it is behaviour cloning."""
    return -pick(functional.log_softmax(values, dim=2), shown)
