"""Cart-pole from demonstrations (Gupta, Dabas, Uttrani and Dutt 2022)."""

from cogserve.replications.cartpole.one_or_many import replicate

__all__ = ["replicate"]
