"""A network that knows the digits 0 to 4 learns 5 to 9 from a few samples, with only its last layer free to change."""

from inkgrad import Data, Learner, datasets, nn, optim, plots

FEW = 50  # samples of the new digits


def network(width=16):
    body = nn.Sequential(
        nn.Normalize(),
        nn.Conv2d(1, width, 3, padding=1, bias=False),
        nn.BatchNorm(width),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(width, 2 * width, 3, padding=1, bias=False),
        nn.BatchNorm(2 * width),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
    )
    return nn.Sequential(body, nn.Linear(7 * 7 * 2 * width, 5))


def five_digits(samples, first):
    """The samples of five digits from `first` on, labelled 0 to 4."""
    x, y = samples[(samples.y >= first) & (samples.y < first + 5)]
    return x, y - first


def trained(model, data, epochs):
    learner = Learner(data, model, optim.Adam(model.parameters()), callbacks=[])
    learner.fit(epochs)
    return learner


def main(epochs=80, samples=48_000):
    mnist, model = datasets.mnist(), network()
    trained(model, five_digits(mnist.train[:samples], 0), epochs=1)

    x, y = five_digits(mnist.train, 5)
    data = Data((x[:FEW], y[:FEW]), five_digits(mnist.valid[: samples // 12], 5), classes=tuple("56789"))
    model[0].freeze()  # its weights and its BatchNorms' statistics stay as they are
    model[1] = nn.Linear(*model[1].weight.shape)
    runs = {"frozen body, new head": trained(model, data, epochs), "from nothing": trained(network(), data, epochs)}
    for name, learner in runs.items():
        print(f"{name}: {learner.history[-1]['valid_accuracy']:.1%}")
    runs["frozen body, new head"].save("transfer.safetensors")

    plots.learning_curves(runs, "accuracy").savefig("transfer.png")
    return model, data.valid.x


if __name__ == "__main__":
    main()
