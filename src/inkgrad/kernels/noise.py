"""Random numbers with no state, for a Numba kernel: each is a hash of seed, step, stream and element."""

from typing import Any

import numpy as np

from inkgrad.kernels.runtime.compiler import helper
from inkgrad.kernels.runtime.pointers import Ints

SEED, STEP = 0, 1  # the two numbers in a key


@helper
def stream(key: Ints, layer: int) -> Any:
    """The 64 bits that stand for this seed, step and layer."""
    bits = np.uint64(0)
    for part in (key[SEED], key[STEP], np.int64(layer)):  # SplitMix64's mixing
        bits += np.uint64(part) + np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
    return bits


@helper
def uniform(source: Any, element: Any) -> Any:
    """A float32 in [0, 1). MurmurHash3's mixing, in 32 bits so that it runs in vector registers."""
    word = np.uint32
    bits = word(word(word(element) + word(source)) * word(0x9E3779B1))
    bits = word(word(bits ^ bits >> word(16) ^ word(source >> np.uint64(32))) * word(0x85EBCA6B))
    bits = word(word(bits ^ bits >> word(13)) * word(0xC2B2AE35))
    return np.float32(np.int32(word(bits ^ bits >> word(16)) >> word(8))) * np.float32(2.0**-24)
