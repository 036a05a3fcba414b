"""Names from PyTorch that inkgrad does not have, and what to write in their place."""

from typing import NamedTuple, NoReturn

from inkgrad.errors import HabitError

_NO_MODE = "there is no mode to switch: a network trains inside `with nn.training():`, and otherwise predicts"
_ONE_DEVICE = "everything runs on the CPU, so leave it out"
_ADVICE = {
    "nn": {
        **dict.fromkeys(("BatchNorm1d", "BatchNorm2d"), "write nn.BatchNorm(channels), which serves for any rank"),
        **dict.fromkeys(("ModuleList", "ParameterList"), "use a plain list; its parameters are found"),
        **dict.fromkeys(("ModuleDict", "ParameterDict"), "use a plain dict; its parameters are found"),
        "BCELoss": "leave out the last Sigmoid and use nn.BCEWithLogitsLoss",
        "functional": "the functions are in nn itself, as nn.relu and nn.cross_entropy",
        "init": "assign to the array, as in layer.weight.data[...] = 0",
        "utils": "write optim.clip_grad_norm_(parameters, max_norm), or give the optimizer max_grad_norm=",
    },
    "optim": {"lr_scheduler": "write optim.StepLR or optim.ReduceLROnPlateau, or fit(schedule=optim.one_cycle)"},
    "Module": {
        **dict.fromkeys(("train", "eval", "training"), _NO_MODE),
        **dict.fromkeys(("to", "cpu", "cuda"), _ONE_DEVICE),
        "state_dict": "model.arrays() has the weights by name, and inkgrad.save(model, path, example) writes them",
        "load_state_dict": "write inkgrad.load(path, network=model)",
        "register_buffer": "assign a Tensor to an attribute; it is saved and not trained",
    },
}


def missing(kind: str, owner: str, name: str) -> NoReturn:
    """For a `__getattr__`."""
    if advice := _ADVICE[kind].get(name):
        raise HabitError(f"{owner} has no {name}: {advice}")
    raise AttributeError(f"{owner} has no attribute {name!r}")


def answered[Kind: type](kind: Kind) -> Kind:
    """Give a class its advice. A `__getattr__` would slow every attribute that it does have."""
    for name in _ADVICE[kind.__name__]:
        setattr(kind, name, _Missing(kind.__name__, name))
    return kind


class _Missing(NamedTuple):
    kind: str
    name: str

    def __get__(self, instance: object, owner: type) -> NoReturn:
        missing(self.kind, owner.__name__, self.name)
