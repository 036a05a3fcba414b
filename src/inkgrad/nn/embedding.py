"""`Embedding`: a learned vector for each whole number."""

from typing import Any

import numpy as np

from inkgrad.autograd import randomness
from inkgrad.autograd.functions import where
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError
from inkgrad.nn.module import Module, Parameter
from inkgrad.nn.weights import Rng, check_sizes
from inkgrad.ops.lookup import LABELS


class Embedding(Module):
    """Whole numbers of any shape -> (..., embedding_dim): each picks a row of the weight, at first standard normal.

    The row `padding_idx` starts as zeros and gets no gradient.
    """

    def __init__(
        self, num_embeddings: int, embedding_dim: int, padding_idx: int | None = None, *, rng: Rng = None
    ) -> None:
        weights = randomness.generator(rng).standard_normal(check_sizes((num_embeddings, embedding_dim)))
        if padding_idx is not None:
            if not -num_embeddings <= padding_idx < num_embeddings:
                raise InkgradError(f"padding_idx {padding_idx} is not one of the {num_embeddings} rows")
            weights[padding_idx] = 0
        self.weight = Parameter(weights)
        self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.astype(np.int64)
        tokens = tokens.where(tokens == x, -1) if x.dtype.kind == "f" else tokens  # so a fraction is refused
        rows = self.weight[tokens.apply(LABELS, self.weight.shape[:1])]
        return rows if self.padding_idx is None else where(tokens[..., None] == self.padding_idx, rows.detach(), rows)

    def settings(self) -> dict[str, Any]:
        rows, width = self.weight.shape
        return {"num_embeddings": rows, "embedding_dim": width, "padding_idx": self.padding_idx}
