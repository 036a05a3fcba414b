"""A convolutional autoencoder squeezes each digit into 32 numbers, and draws it again from them."""

import numpy as np

from inkgrad import Learner, datasets, nn, optim, plots


class Autoencoder(nn.Module):
    def __init__(self, width=16, latent=32):
        self.encode = nn.Sequential(
            nn.Conv2d(1, width, 3, stride=2, padding=1),  # 14 x 14
            nn.ReLU(),
            nn.Conv2d(width, 2 * width, 3, stride=2, padding=1),  # 7 x 7
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(7 * 7 * 2 * width, latent),
        )
        self.decode = nn.Sequential(
            nn.Linear(latent, 7 * 7 * 2 * width),
            nn.ReLU(),
            nn.Unflatten(1, (7, 7, 2 * width)),
            nn.ConvTranspose2d(2 * width, width, 4, stride=2, padding=1),  # 14 x 14
            nn.ReLU(),
            nn.ConvTranspose2d(width, 1, 4, stride=2, padding=1),  # 28 x 28
        )

    def forward(self, x):
        return self.decode(self.encode(x)).squeeze(-1).sigmoid()


def main(epochs=3, samples=48_000):
    data = datasets.mnist()
    train, valid = data.train.x[:samples] / 255, data.valid.x[:samples] / 255
    model = Autoencoder()
    # Each image is its own target.
    learner = Learner(((train, train), (valid, valid)), model, optim.Adam(model.parameters()), nn.mse_loss)
    learner.fit(epochs, lr=3e-3, schedule=optim.one_cycle)
    learner.save("autoencoder.safetensors")

    pairs = np.concatenate([valid[:10], learner.predict(valid[:10])])
    plots.images(pairs, ["original"] * 10 + ["redrawn"] * 10).savefig("autoencoder.png")
    return model, valid


if __name__ == "__main__":
    main()
