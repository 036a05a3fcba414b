"""The gradient with respect to the pixels shows which of them matter (saliency), and how to fool a network (FGSM)."""

import numpy as np

from inkgrad import Learner, Tensor, datasets, nn, optim, plots

EPSILON = 0.15  # how far the attack may move each pixel, on a scale of 0 to 1


def network(width=16):
    return nn.Sequential(
        nn.Conv2d(1, width, 5),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(width, 2 * width, 5),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(4 * 4 * 2 * width, 10),
    )


def pixel_gradients(model, images, labels):
    x = Tensor(images).requires_grad_()
    nn.cross_entropy(model(x), labels, reduction="sum").backward()
    return x.grad


def main(epochs=2, samples=48_000):
    mnist, model = datasets.mnist(), network()
    x, y = mnist.train[:samples]
    learner = Learner((x / 255, y), model, optim.Adam(model.parameters()))
    learner.fit(epochs, lr=5e-3, schedule=optim.one_cycle)
    learner.save("fgsm.safetensors")

    pixels, labels = mnist.valid[: min(samples, 1000)]
    images = pixels.astype(np.float32) / 255
    gradients = pixel_gradients(model, images, labels)
    attacked = np.clip(images + EPSILON * np.sign(gradients), 0, 1)  # every pixel moves the way that raises the loss
    before, after = learner.predict(images), learner.predict(attacked)
    print(f"accuracy: {np.mean(before == labels):.1%}, and {np.mean(after == labels):.1%} under attack")

    saliency = np.abs(gradients[:10])
    saliency /= saliency.max((1, 2), keepdims=True) + 1e-30
    captions = [f"read as {label}" for label in before[:10]] + ["saliency"] * 10
    captions += [f"read as {label}" for label in after[:10]]
    plots.images(np.concatenate([images[:10], saliency, attacked[:10]]), captions).savefig("fgsm.png")
    return model, images


if __name__ == "__main__":
    main()
