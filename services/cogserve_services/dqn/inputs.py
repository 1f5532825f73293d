"""From the values of features to a network's inputs."""

from collections.abc import Sequence

import numpy as np

from cogserve_api.arrays import Floats, Keys
from cogserve_api.v1.play_pb2 import Feature
from cogserve_services.streams import open_streams

LARGEST_INPUT = 1e6
HASH_BITS = 32


class InputCoding:
    """A number is one input, on a common scale. Text has no order, so it is given as the bits of its hash."""

    def __init__(self, features: Sequence[Feature], spells_text: bool) -> None:
        self.is_text = np.array([feature.text and spells_text for feature in features], np.bool_)
        self.words = int(self.is_text.sum())
        self.width = max(1, len(features) + self.words * (HASH_BITS - 1))

    def inputs(self, values: Floats, centre: Floats, spread: Floats) -> Floats:
        """With nothing to observe there is one, always 0."""
        if not values.shape[-1]:
            return np.zeros((*values.shape[:-1], 1))
        numbers = (values - centre) / spread
        numbers.clip(-LARGEST_INPUT, LARGEST_INPUT, out=numbers)
        if not self.words:
            return numbers
        hashes = open_streams(values[..., self.is_text].ravel().view(np.uint64), "text")
        spelled = bits_of(hashes).reshape(*values.shape[:-1], self.words * HASH_BITS)
        return np.concatenate([numbers[..., ~self.is_text], spelled], axis=-1)


def bits_of(hashes: Keys) -> Floats:
    """Each as -1 or 1, along a new last axis."""
    return 2.0 * (hashes[..., None] >> np.arange(HASH_BITS, dtype=np.uint64) & np.uint64(1)) - 1
