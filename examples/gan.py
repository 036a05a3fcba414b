"""A generator learns to draw digits by fooling a critic, which learns to tell them from real ones."""

import numpy as np

import inkgrad
from inkgrad import datasets, nn, optim, plots

NOISE = 64  # numbers that a drawing starts from


def mlp(inputs, width, outputs, *last):
    hidden = nn.Linear(inputs, width), nn.LeakyReLU(0.2), nn.Linear(width, width), nn.LeakyReLU(0.2)
    return nn.Sequential(*hidden, nn.Linear(width, outputs), *last)


def surprise(logits, real):
    """The critic's loss, if these are its verdicts on images that are all real, or all drawn."""
    targets = inkgrad.ones(*logits.shape) if real else inkgrad.zeros(*logits.shape)
    return nn.binary_cross_entropy_with_logits(logits, targets)


def game(width=256):
    """The generator, and a function that gives each player one step."""
    generator, critic = mlp(NOISE, width, 784, nn.Tanh()), mlp(784, width, 1)
    for_generator = optim.Adam(generator.parameters(), 4e-4, betas=(0.5, 0.999))
    for_critic = optim.Adam(critic.parameters(), 4e-4, betas=(0.5, 0.999))

    @inkgrad.compile  # two networks and two optimizers do not fit a Learner, but the step is compiled all the same
    def step(images):
        real = images.flatten(1) * 2 - 1  # from -1 to 1, as Tanh gives
        drawn = generator(inkgrad.randn(len(real), NOISE))

        critic_loss = surprise(critic(real), real=True) + surprise(critic(drawn.detach()), real=False)
        for_critic.zero_grad()
        critic_loss.backward()
        for_critic.step()

        generator_loss = surprise(critic(drawn), real=True)
        for_generator.zero_grad()
        generator_loss.backward()
        for_generator.step()
        for_critic.zero_grad()  # nobody wants the critic's gradients from the generator's turn
        return critic_loss, generator_loss

    return generator, step


def main(epochs=40, samples=48_000):
    x, y = datasets.mnist().train[:samples]
    batches = inkgrad.batches((x / 255, y), 128)
    generator, step = game()
    for epoch in range(1, epochs + 1):
        losses = np.mean([[loss.item() for loss in step(images)] for images, _ in batches], axis=0)
        print(f"epoch {epoch}: critic's loss {losses[0]:.3f}, generator's {losses[1]:.3f}")

    noise = inkgrad.randn(50, NOISE).numpy()
    inkgrad.save(generator, "gan.safetensors", noise)
    plots.images(generator(noise).numpy()).savefig("gan.png")
    return generator, noise


if __name__ == "__main__":
    main()
