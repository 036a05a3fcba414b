"""The temperature at which a classifier's probabilities are as often right as they say."""

import math

import numpy as np

from inkgrad.data.dataset import Dataset
from inkgrad.nn.model import Model
from inkgrad.nn.module import outputs_in

_SAMPLES = 5000  # at 99% right, enough to hold 50 mistakes
_SHARPEST = 8.0  # the temperature stays within this factor of 1


def fitted_temperature(model: Model, samples: Dataset) -> float:
    """The one with the least cross-entropy on the samples."""
    x, labels = samples[:: -(-len(samples) // _SAMPLES)]
    logits = outputs_in(model.outputs(x, check=False))[0].astype(np.float64)
    # As if one more sample had a random label: a set with no mistakes is no reason for certainty.
    doubt = 1 / (len(labels) + 1)
    wanted = ((1 - doubt) * logits[np.arange(len(labels)), labels] + doubt * logits.mean(1)).mean()
    # The loss is least where the logit that the probabilities expect is the labels', and that falls as it gets hotter.
    cold, hot, top = 1 / _SHARPEST, _SHARPEST, logits.max(1, keepdims=True)
    for _ in range(12):
        middle = math.sqrt(cold * hot)
        odds = np.exp((logits - top) / middle)
        cold, hot = (middle, hot) if ((odds * logits).sum(1) / odds.sum(1)).mean() > wanted else (cold, middle)
    return float(f"{math.sqrt(cold * hot):.3g}")
