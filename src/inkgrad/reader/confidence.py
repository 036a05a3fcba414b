"""From the network's probabilities to the chance that a reading is right."""

from math import exp, log

from inkgrad.reader.decode import Guesses

# A logistic regression on `features`, fitted on drawn photographs by benchmarks/reader_confidence.py.
WEIGHTS = (0.43, 0.63, 0.29)
_SUREST = 0.999


def features(guesses: Guesses) -> tuple[float, float, float]:
    """A constant, the best guess's log-odds against all others, and its log-odds against the runner-up."""
    best, second, *_ = *guesses.values(), 0.0
    best = min(max(best, 1e-6), _SUREST)
    return 1, log(best / (1 - best)), log(best / min(best, max(second, (1 - best) / 10)))


def calibrated(guesses: Guesses) -> Guesses:
    """The same guesses in the same order. The others share what the best leaves, as they did before."""
    if not guesses:
        return {}
    (text, before), *others = guesses.items()
    after = 1 / (1 + exp(-sum(weight * feature for weight, feature in zip(WEIGHTS, features(guesses), strict=True))))
    share = (1 - after) / max(1 - before, 1 - _SUREST)
    return {text: after} | {other: min(chance * share, after) for other, chance in others}
