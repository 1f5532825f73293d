"""The reference's matrices, as the compiled code holds them."""

import numpy as np

from cogserve_services.boolean_net.network import Network, pack_bits, quorum_for


def from_weights(matrix, thresholds):
    links = pack_bits(matrix != 0)
    quorum = np.array(list(map(quorum_for, links, thresholds)))
    return Network(links, pack_bits(matrix > 0), thresholds, quorum)
