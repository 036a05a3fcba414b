"""The training step of each network in examples/, beside the same in PyTorch's and JAX's own layers.

usage: python benchmarks/examples.py [MEASURE] [--models NAME ...] [--peers [PEER ...]] [--untuned] [--rounds N]

The method and the options are those of models.py. All train with plain Adam, with no augmentation or clipping.
"""

import models

if __name__ == "__main__":
    models.main("examples")
