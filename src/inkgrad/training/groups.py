"""One of an optimizer's parameter groups, seen as PyTorch's dict."""

from collections.abc import Iterator, Mapping
from typing import Any

from inkgrad.errors import InkgradError


class ParameterGroup(Mapping[str, Any]):
    """Has "params", "lr" and the optimizer's settings. Assigning to one of the last two changes it for this group."""

    def __init__(self, optimizer: Any, index: int) -> None:
        self.optimizer, self.index = optimizer, index

    def _as_dict(self) -> dict[str, Any]:
        optimizer, (group, *later) = self.optimizer, self.optimizer.groups[self.index :]
        parameters = optimizer.parameters[group["first"] : later[0]["first"] if later else None]
        settings = {name: value for name, value in optimizer._for(group).settings().items() if name != "groups"}
        return {"params": parameters, "lr": optimizer.lr * group["share"], **settings}

    def __getitem__(self, name: str) -> Any:
        return self._as_dict()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._as_dict())

    def __len__(self) -> int:
        return len(self._as_dict())

    def __repr__(self) -> str:
        return repr({**self, "params": f"{len(self['params'])} tensors"})

    def __setitem__(self, name: str, value: Any) -> None:
        if name == "lr" and len(self.optimizer.groups) == 1:
            self.optimizer.lr, self.optimizer.groups[0]["share"] = value, 1.0
        else:
            self.own(name, value)

    def own(self, name: str, value: Any) -> None:
        """Give the group a setting of its own."""
        optimizer, group = self.optimizer, self.optimizer.groups[self.index]
        try:  # the constructor knows which settings there are, and checks them
            checked = getattr(type(optimizer)(optimizer.parameters[:1], **{name: value}), name)
        except TypeError, AttributeError:
            checked = None
        if checked is None or name == "max_grad_norm":
            raise InkgradError(f"a group of {type(optimizer).__name__} cannot have {name}={value!r}")
        if name != "lr":
            group[name] = checked
            return
        if checked and not optimizer.lr:  # no share of 0 would do
            optimizer.lr = checked
            for other in optimizer.groups:
                other["share"] = 0.0
        group["share"] = checked / optimizer.lr if checked else 0.0
