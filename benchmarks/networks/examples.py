"""The examples as cases. inkgrad trains the very classes in examples/, and the peers their twins."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np

from networks import FRAMEWORK, Case, kit, suite, twins


def example(name):
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))


def sentences(x, y):
    return example("transformer")["sentences"](len(x))


def teacher_logits(x, y):
    return x, 8 * np.eye(10, dtype=np.float32)[y]


def with_frozen_body(width):
    network = example("transfer")["network"](width)
    network[0].freeze()
    return network


def makers():
    """For each example: what makes its network, its loss, and what makes its samples from MNIST's."""
    itself, five = {"data": lambda x, y: (x, x)}, {"data": lambda x, y: (x, y % 5)}
    classes = kit.cross_entropy
    if FRAMEWORK != "inkgrad":
        return {
            "autoencoder": (twins.Autoencoder, kit.mse_loss, itself),
            "vae": (suite.VAE, suite.mean, {}),
            "gan": (twins.GAN, None, {}),
            "resnet": (suite.ResNet, classes, {}),
            "vit": (suite.ViT, classes, {}),
            "transformer": (twins.Transformer, twins.next_letters, {"data": sentences}),
            "gru": (suite.RowGRU, classes, {}),
            "fgsm": (twins.Convolutional, classes, {}),
            "distillation": (twins.Student, twins.imitation, {"data": teacher_logits}),
            "transfer": (twins.FrozenBody, classes, five),
        }
    return {
        "autoencoder": (example("autoencoder")["Autoencoder"], kit.mse_loss, itself),
        "vae": (example("vae")["VAE"], example("vae")["negative_elbo"], itself),
        "gan": (example("gan")["game"], None, {}),
        "resnet": (example("resnet")["resnet"], classes, {}),
        "vit": (example("vit")["ViT"], classes, {}),
        "transformer": (example("transformer")["Transformer"], classes, {"data": sentences}),
        "gru": (example("gru")["RowReader"], classes, {}),
        "fgsm": (example("fgsm")["network"], classes, {}),
        "distillation": (
            example("distillation")["mlp"],
            example("distillation")["imitation"],
            {"data": teacher_logits},
        ),
        "transfer": (with_frozen_body, classes, five),
    }


def cases(**sizes):
    """Each of `sizes` is (the network's arguments, the batch size, the steps in an epoch)."""
    return {
        name: Case(partial(make, *sizes[name][0]), *sizes[name][1:], loss, **more)
        for name, (make, loss, more) in makers().items()
    }


CASES = cases(
    autoencoder=((16, 32), 64, 60),
    vae=((400, 20), 128, 100),
    gan=((256,), 128, 60),
    resnet=((16,), 64, 16),
    vit=((64, 4, 4, 2), 64, 20),
    transformer=((64, 4, 2), 32, 30),
    gru=((128,), 64, 40),
    fgsm=((16,), 64, 80),
    distillation=((32,), 64, 700),
    transfer=((16,), 64, 100),
)
# Nothing was tuned to these.
UNTUNED = cases(
    autoencoder=((24, 10), 100, 40),
    vae=((256, 12), 200, 100),
    gan=((400,), 80, 60),
    resnet=((24,), 40, 16),
    vit=((96, 3, 7, 3), 100, 16),
    transformer=((48, 2, 2), 80, 20),
    gru=((72,), 100, 40),
    fgsm=((20,), 100, 50),
    distillation=((100,), 200, 200),
    transfer=((24,), 100, 50),
)
