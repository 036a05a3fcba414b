"""A small student learns more from a teacher's doubts about every image than from the labels of a few."""

import inkgrad
from inkgrad import Data, Learner, datasets, nn, optim, plots

TEMPERATURE = 4.0  # softens the chances, so that "a 7, but somewhat like a 2" shows


def mlp(width=32):
    return nn.Sequential(nn.Normalize(), nn.Flatten(), nn.Linear(784, width), nn.ReLU(), nn.Linear(width, 10))


def imitation(logits, teacher_logits):
    """Softening shrinks the gradients by the temperature squared, which the last factor undoes."""
    student, teacher = nn.log_softmax(logits / TEMPERATURE), nn.softmax(teacher_logits / TEMPERATURE)
    return nn.kl_div(student, teacher, reduction="batchmean") * TEMPERATURE**2


def trained(model, data, epochs, loss=nn.cross_entropy, **options):
    learner = Learner(data, model, optim.AdamW(model.parameters()), loss, callbacks=[], **options)
    learner.fit(epochs, lr=1e-2, schedule=optim.one_cycle)
    return learner.as_model()


def main(epochs=10, samples=48_000):
    mnist = datasets.mnist()
    images, labelled, valid = mnist.train.x[:samples], Data(mnist.train[: samples // 16]), mnist.valid[:samples]
    teacher = trained(mlp(512), labelled, 4 * epochs, augment=inkgrad.Augment(shift=2, rotation=10, scale=0.1))
    alone = trained(mlp(), labelled, 4 * epochs)
    student = trained(mlp(), (images, teacher.outputs(images)), epochs, imitation)  # it never sees a label
    student.save("distillation.safetensors")

    models = {"small, from the labels": alone, "small, from the teacher": student, "the teacher": teacher}
    errors = [100 - 100 * inkgrad.accuracy(model.outputs(valid.x), valid.y) for model in models.values()]
    figure, axes = plots.blank(height=2)
    axes.bar_label(axes.barh(list(models), errors, color=plots.COLOURS[0]), fmt=" %.1f%%")
    axes.set(xlabel="validation error, %", xmargin=0.12)
    figure.savefig("distillation.png")
    return student.network, valid.x


if __name__ == "__main__":
    main()
