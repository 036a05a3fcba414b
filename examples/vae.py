"""A variational autoencoder learns a smooth space of digits, in which any point can be drawn."""

import numpy as np

import inkgrad
from inkgrad import Learner, datasets, nn, optim, plots


class VAE(nn.Module):
    def __init__(self, width=400, latent=20):
        self.encode = nn.Sequential(nn.Flatten(), nn.Linear(784, width), nn.ReLU())
        self.mean, self.log_variance = nn.Linear(width, latent), nn.Linear(width, latent)
        self.decode = nn.Sequential(nn.Linear(latent, width), nn.ReLU(), nn.Linear(width, 784))

    def forward(self, x):
        h = self.encode(x)
        mean, log_variance = self.mean(h), self.log_variance(h)
        # The noise is an input, so the gradient passes through the sample to its mean and spread.
        z = mean + (0.5 * log_variance).exp() * inkgrad.randn(*mean.shape) if nn.is_training() else mean
        return self.decode(z), mean, log_variance


def negative_elbo(outputs, images):
    """For each image: how badly it is redrawn, plus how far its code is from a standard normal."""
    logits, mean, log_variance = outputs
    redrawing = nn.binary_cross_entropy_with_logits(logits, images.flatten(1), reduction="none").sum(1)
    divergence = 0.5 * (mean**2 + log_variance.exp() - 1 - log_variance).sum(1)
    return (redrawing + divergence).mean()


def main(epochs=10, samples=48_000):
    data = datasets.mnist()
    train, valid = data.train.x[:samples] / 255, data.valid.x[:samples] / 255
    model = VAE()
    learner = Learner(
        ((train, train), (valid, valid)), model, optim.Adam(model.parameters()), negative_elbo, batch_size=128
    )
    learner.fit(epochs)
    learner.save("vae.safetensors")

    # Each row walks in a straight line from one digit's code to another's.
    codes = model.mean(model.encode(valid[:10].astype(np.float32))).numpy()
    walks = np.linspace(codes[:5], codes[5:], 10, axis=1, dtype=np.float32)
    plots.images(model.decode(walks).sigmoid().reshape(-1, 28, 28).numpy()).savefig("vae.png")
    return model, valid


if __name__ == "__main__":
    main()
