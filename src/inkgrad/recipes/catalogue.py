"""The recipes."""

from functools import partial

from inkgrad.errors import InkgradError
from inkgrad.recipes import changes, networks
from inkgrad.recipes.recipe import Recipe
from inkgrad.training.optimizers import SGD, Adam, Muon
from inkgrad.training.schedules import cosine, one_cycle

simple = Recipe(network=networks.perceptron, hidden=(128,), optimizer=SGD, lr=0.1, epochs=20, batch_size=64)

linear = simple.changed(hidden=(), lr=0.03)

deep = simple.changed(hidden=(128, 256))

dropout = Recipe(
    network=networks.perceptron_with_dropout,
    hidden=(512,),
    optimizer=SGD,
    lr=0.7,
    epochs=5,
    batch_size=50,
    schedule=cosine,
    valid=1 / 6,
    shuffle_split=False,
)

lenet = Recipe(
    network=networks.lenet,
    hidden=(128,),
    optimizer=partial(Adam, betas=(0.9, 0.99)),
    lr=8e-3,
    epochs=2,
    batch_size=128,
    schedule=one_cycle,
    label_smoothing=0.1,
    valid=0,
    drop_last=True,
)

fast = lenet.changed(network=networks.narrow, lr=0.03, epochs=1, min_samples=60_000)

best = lenet.changed(
    network=networks.wide,
    optimizer=partial(Muon, betas=(0.9, 0.99), weight_decay=0.1, decay_biases=False),
    lr=4e-3,
    epochs=26,
    augment=changes.suited_to,
    min_samples=600_000,
)

RECIPES = {
    "linear": linear,
    "simple": simple,
    "deep": deep,
    "dropout": dropout,
    "lenet": lenet,
    "fast": fast,
    "best": best,
}


def get(name: str) -> Recipe:
    if name not in RECIPES:
        raise InkgradError(f"there is no recipe called {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]
