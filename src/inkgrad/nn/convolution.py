"""Layers that slide a filter over an image or a sequence, and those that make an image larger."""

from typing import Any, Literal

from inkgrad.autograd import convolution
from inkgrad.autograd.convolution import Size, pair
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.nn.module import Module
from inkgrad.nn.weights import Init, Rng, check_channels, check_sizes, initial


class Conv2d(Module):
    """(n, height, width, in_channels) -> (n, new height, new width, out_channels). Grey images may be (n, h, w).

    Sizes are one number or (height, width), and `padding` may be "same" or "valid". The weight is
    (kernel height, kernel width, in / groups, out).
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        bias: bool = True,
        *,
        dilation: Size = 1,
        groups: int = 1,
        init: Init = "uniform",
        rng: Rng = None,
    ) -> None:
        self.stride, self.dilation, self.groups = pair(stride, "stride"), pair(dilation, "dilation"), groups
        if padding == "same" and self.stride != (1, 1):
            raise InkgradError(f'padding="same" needs a stride of 1, not {stride}')
        if bias not in (True, False):
            raise InkgradError(f"the sixth argument is bias, not {bias!r}; give dilation= and groups= by name")
        self.padding = "same" if padding == "same" else pair(0 if padding == "valid" else padding, "padding", least=0)
        shape = *pair(kernel_size, "kernel_size"), _per_group(in_channels, out_channels, groups), out_channels
        self.weight, self.bias = initial(shape, bias, init, rng)

    def forward(self, x: Tensor) -> Tensor:
        return self._slide(x, self.weight)

    def _slide(self, x: Tensor, weight: Tensor) -> Tensor:
        padding: Any = self.padding
        if padding == "same":
            reach = [(size - 1) * apart for size, apart in zip(weight.shape, self.dilation, strict=False)]
            padding, odd = [total // 2 for total in reach], [(0, total % 2) for total in reach]
            x = convolution.images(x).pad([(0, 0), *odd, (0, 0)]) if odd != [(0, 0)] * 2 else x
        return convolution.conv2d(x, weight, self.bias, self.stride, padding, self.dilation, self.groups)

    def settings(self) -> dict[str, Any]:
        return {
            "in_channels": self.weight.shape[-2] * self.groups,
            "out_channels": self.weight.shape[-1],
            "kernel_size": self.weight.shape[:-2],
            "stride": self.stride,
            "padding": self.padding,
            "bias": self.bias is not None,
            **_if_unusual(self.dilation, self.groups),
        }


class Conv1d(Conv2d):
    """(n, length, in_channels) -> (n, new length, out_channels). The weight is (kernel size, in / groups, out)."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        padding: int | str = 0,
        bias: bool = True,
        *,
        dilation: int = 1,
        **options: Any,
    ) -> None:
        margin = padding if isinstance(padding, str) else (0, padding)  # a sequence is an image one pixel high
        geometry = (1, kernel_size), (1, stride), margin
        super().__init__(in_channels, out_channels, *geometry, bias, dilation=(1, dilation), **options)
        self.weight.data = self.weight.data[0]

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim != 3:
            raise ShapeError(f"Conv1d needs (n, length, channels), not {x.shape}")
        check_channels(x, self.weight.shape[1] * self.groups)
        return self._slide(x[:, None], self.weight[None])[:, 0]

    def settings(self) -> dict[str, Any]:
        return {name: value[-1] if isinstance(value, tuple) else value for name, value in super().settings().items()}


class ConvTranspose2d(Module):
    """Undoes the change of size of the Conv2d with these settings: a stride makes the image larger.

    A side becomes (side - 1) * stride - 2 * padding + dilation * (kernel_size - 1) + output_padding + 1.
    The weight is (kernel height, kernel width, out / groups, in).
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size = 0,
        output_padding: Size = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Size = 1,
        *,
        init: Init = "uniform",
        rng: Rng = None,
    ) -> None:
        self.stride, self.dilation, self.groups = pair(stride, "stride"), pair(dilation, "dilation"), groups
        self.padding = pair(padding, "padding", least=0)
        self.output_padding = pair(output_padding, "output_padding", least=0)
        shape = *pair(kernel_size, "kernel_size"), _per_group(out_channels, in_channels, groups), in_channels
        self.weight, self.bias = initial(shape, bias, init, rng, outputs=out_channels)

    def forward(self, x: Tensor) -> Tensor:
        check_channels(x := convolution.images(x), self.weight.shape[3])
        geometry = self.stride, self.padding, self.output_padding, self.groups, self.dilation
        return convolution.conv_transpose2d(x, self.weight, self.bias, *geometry)

    def settings(self) -> dict[str, Any]:
        return {
            "in_channels": self.weight.shape[3],
            "out_channels": self.weight.shape[2] * self.groups,
            "kernel_size": self.weight.shape[:2],
            "stride": self.stride,
            "padding": self.padding,
            "output_padding": self.output_padding,
            "bias": self.bias is not None,
            **_if_unusual(self.dilation, self.groups),
        }


class Upsample(Module):
    """Makes an image a whole `scale_factor` larger, by repeating each pixel or by blending it with its neighbours."""

    def __init__(self, scale_factor: Size = 2, mode: Literal["nearest", "bilinear"] = "nearest") -> None:
        if mode not in ("nearest", "bilinear"):
            raise InkgradError(f'the mode must be "nearest" or "bilinear", not {mode!r}')
        whole = int(scale_factor) if isinstance(scale_factor, float) and scale_factor.is_integer() else scale_factor
        self.scale_factor, self.mode = pair(whole, "scale_factor"), mode

    def forward(self, x: Tensor) -> Tensor:
        enlarge = convolution.upsample if self.mode == "nearest" else convolution.upsample_bilinear
        return enlarge(x, self.scale_factor)

    def settings(self) -> dict[str, Any]:
        return {"scale_factor": self.scale_factor, "mode": self.mode}


def _per_group(channels: int, others: int, groups: int) -> int:
    check_sizes((channels, others))
    if channels % check_sizes((groups,))[0] or others % groups:
        raise ShapeError(f"{channels} and {others} channels do not both divide into {groups} groups")
    return channels // groups


def _if_unusual(dilation: tuple[int, int], groups: int) -> dict[str, Any]:
    return ({"dilation": dilation} if dilation != (1, 1) else {}) | ({"groups": groups} if groups != 1 else {})
