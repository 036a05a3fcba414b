"""Small learners that several test modules share."""

import numpy as np

import inkgrad
from inkgrad import Augment, Learner, nn, optim


def perceptron(*middle):
    inkgrad.seed(0)
    return nn.Sequential(
        nn.Normalize(33, 79), nn.Flatten(), nn.Linear(784, 70), *(middle or [nn.ReLU()]), nn.Linear(70, 10)
    )


def plain(data, model=None, **options):
    model = model or perceptron()
    return Learner(data, model, optim.SGD(model.parameters(), 0.1), **{"callbacks": [], **options})


def everything(data, **options):
    """Every built-in layer, with augmentation, a schedule and an optimizer that has state."""
    inkgrad.seed(0)
    shared = nn.Linear(24, 24)
    model = nn.Sequential(
        *(nn.Normalize(33, 79), nn.Conv2d(1, 16, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(16, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 6, 3, stride=2, padding=2), nn.BatchNorm(6), nn.ReLU(), nn.AvgPool2d(2, 1), nn.MaxPool2d(2, 1)),
        *(nn.Flatten(), nn.Dropout(0.1), shared, nn.ReLU(), shared, nn.Ensemble(nn.Linear(24, 10), nn.Linear(24, 10))),
    )
    defaults = {"callbacks": [], "augment": Augment(shift=1, elastic=1, erasing=0.1), "schedule": optim.one_cycle}
    return Learner(data, model, optim.AdamW(model.parameters(), 0.01), nn.CrossEntropyLoss(0.1), **defaults | options)


def fitted(learner, *arguments, **options):
    learner.fit(*arguments, **options)
    return learner


def bits(learner):
    arrays = learner.as_model().network.arrays().values()
    return np.concatenate([array.ravel() for array in arrays]).tobytes(), learner.history["loss"]
