"""Attention: each query takes a mean of the values, weighted by how well it matches their keys."""

import math
from typing import Any

from inkgrad.autograd import randomness
from inkgrad.autograd.functions import arange, softmax, where
from inkgrad.autograd.tensor import Tensor, as_tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.nn.layers import Dropout, Linear
from inkgrad.nn.module import Module
from inkgrad.nn.weights import Rng, check_sizes

_NEVER = -1e30  # a score whose weight is 0. With -inf, a query that may see no key would get NaN.


def scaled_dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Tensor:
    """softmax(query @ key.T / sqrt(width)) @ value, for (..., queries, width) and (..., keys, width).

    A float mask is added to the scores. A boolean one is True where a query MAY look: the opposite of
    MultiheadAttention's, as in PyTorch. With `is_causal`, query i sees only keys 0 to i.
    """
    masks = [] if attn_mask is None else [as_tensor(attn_mask)]
    return Dropout(dropout_p)(_weights(as_tensor(query), as_tensor(key), masks, is_causal, scale)) @ value


class MultiheadAttention(Module):
    """attention(query, key, value) -> (output, weights), for (n, queries, embed_dim) and (n, keys, embed_dim).

    `key` is `query` unless given, and `value` is `key`. The weights are (n, queries, keys), the mean over the heads.
    `attn_mask` is (queries, keys) or (n * heads, queries, keys), and `key_padding_mask` is (n, keys). A boolean mask
    is True where a query may NOT look, and a float one is added to the scores. `is_causal` needs no mask.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = True,
        rng: Rng = None,
    ) -> None:
        self.width, self.heads = check_sizes((embed_dim, num_heads))
        if embed_dim % num_heads:
            raise ShapeError(f"a width of {embed_dim} does not divide among {num_heads} heads")
        self.dropout, self.batch_first, random = Dropout(dropout), batch_first, randomness.generator(rng)
        inputs = embed_dim, kdim or embed_dim, vdim or embed_dim, embed_dim
        projections = [Linear(size, embed_dim, bias, rng=random) for size in inputs]
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = projections
        for projection in projections[:3]:
            projection.weight.data *= math.sqrt(1.5)  # Glorot's range, for the three as one matrix
        for projection in projections:
            if projection.bias is not None:
                projection.bias.data *= 0

    def forward(
        self,
        query: Tensor,
        key: Any = None,
        value: Any = None,
        key_padding_mask: Any = None,
        need_weights: bool = True,
        attn_mask: Any = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        key = query if key is None else as_tensor(key)
        value = key if value is None else as_tensor(value)
        q, k, v = self._heads(self.q_proj(query)), self._heads(self.k_proj(key)), self._heads(self.v_proj(value))
        n, heads, queries, keys = *q.shape[:3], k.shape[2]
        if k.shape != v.shape or k.shape[0] != n:
            raise ShapeError(f"keys {key.shape} and values {value.shape} must match, and queries {query.shape} in n")
        masks = []
        if attn_mask is not None:
            mask = _allowed(attn_mask, "attn_mask", (queries, keys), (n * heads, queries, keys))
            masks.append(mask if mask.ndim == 2 else mask.reshape(-1, heads, queries, keys))
        if key_padding_mask is not None:
            masks.append(_allowed(key_padding_mask, "key_padding_mask", (n, keys)).reshape(-1, 1, 1, keys))
        weights = self.dropout(_weights(q, k, masks, is_causal))
        output = self.out_proj((weights @ v).permute(0, 2, 1, 3).reshape(-1, queries, self.width))
        output = output if self.batch_first else output.permute(1, 0, 2)
        return output, None if not need_weights else weights.mean(1) if average_attn_weights else weights

    def _heads(self, x: Tensor) -> Tensor:
        """(n, tokens, width) -> (n, heads, tokens, a head's width)"""
        if x.ndim != 3:
            raise ShapeError(f"attention needs (n, tokens, {self.width}), not {x.shape}")
        x = x if self.batch_first else x.permute(1, 0, 2)
        return x.reshape(-1, x.shape[1], self.heads, self.width // self.heads).permute(0, 2, 1, 3)

    def settings(self) -> dict[str, Any]:
        return {
            "embed_dim": self.width,
            "num_heads": self.heads,
            "dropout": self.dropout.p,
            "bias": self.out_proj.bias is not None,
            "kdim": self.k_proj.weight.shape[0],
            "vdim": self.v_proj.weight.shape[0],
            "batch_first": self.batch_first,
        }


def _weights(query: Tensor, key: Tensor, masks: list[Tensor], is_causal: bool, scale: float | None = None) -> Tensor:
    """(..., queries, keys). Each row sums to 1, or is all 0 if the masks leave it no key."""
    scores = query @ key.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    for mask in masks:
        if mask.dtype.kind not in "bf":
            raise InkgradError(
                f"a mask holds booleans, or floats to add to the scores, not {mask.dtype}; try mask != 0"
            )
        scores = where(mask, scores, _NEVER) if mask.dtype == bool else (scores + mask).maximum(_NEVER)
    if is_causal:
        scores = where(arange(scores.shape[-2])[:, None] >= arange(scores.shape[-1]), scores, _NEVER)
    return where(scores > _NEVER, softmax(scores), 0.0) if masks else softmax(scores)


def _allowed(mask: Any, name: str, *shapes: tuple[int, ...]) -> Tensor:
    """A mask of what is forbidden, as one of what is allowed."""
    mask = as_tensor(mask)
    if mask.shape not in shapes:
        raise ShapeError(f"{name} must have shape {' or '.join(map(str, shapes))}, not {mask.shape}")
    return ~mask if mask.dtype == bool else mask
