"""Operations that follow indices held in a tensor. Each checks its indices as it runs."""

from inkgrad.errors import DataError, IndexingError, InkgradError, ShapeError
from inkgrad.kernels import indexing
from inkgrad.kernels.runtime.views import Shape, View
from inkgrad.ops.node import INT64, Node, Op, Type, whole_numbers


def _indices_rule(indices: Node, count: int) -> tuple[Shape, Type]:
    if indices.dtype != INT64:
        raise IndexingError(f"indices must be whole numbers, not {indices.dtype}")
    if not whole_numbers((count,), "a length")[0] and indices.size:
        raise IndexingError("an empty axis has nothing to index")
    return indices.shape, INT64


def _take_rule(x: Node, rows: Node) -> tuple[Shape, Type]:
    if not x.shape:
        raise ShapeError("a single number has no rows to take")
    return _indices_rule(rows, x.shape[0])[0] + x.shape[1:], x.dtype


def _rows(rows: View, count: int) -> View:
    return indexing.checked(rows, -count, count, 2 * count + 2)


def fault_error(fault: int, index: int) -> InkgradError:
    """What a run that stopped with this fault should raise."""
    count = fault // 2 - 1
    if fault % 2:
        return DataError(
            f"label {index} is out of range: the model has {count} classes or tokens, from 0 to {count - 1}"
        )
    return IndexingError(f"index {index} is out of range for an axis of {count}")


# The same indices, once they are known to lie in range(count). Negative ones count from the end; labels may not.
INDICES = Op("indices", _indices_rule, kernel=lambda node, x: _rows(x, *node.settings))
LABELS = Op(
    "labels", _indices_rule, kernel=lambda node, x: indexing.checked(x, 0, node.settings[0], 2 * node.settings[0] + 3)
)
# x[rows]. A row picked twice gets both gradients.
TAKE = Op(
    "take",
    _take_rule,
    lambda dy, y, x, rows: (dy.apply(ADD_ROWS, (len(x),), rows), None),
    kernel=lambda node, x, rows: indexing.take(x, _rows(rows, x.shape[0])),
)
ADD_ROWS: Op = Op(
    "add_rows",
    lambda dy, rows, count: ((count, *dy.shape[len(rows.shape) :]), dy.dtype),
    kernel=lambda node, dy, rows: indexing.add_rows(dy, _rows(rows, node.shape[0]), node.shape[0]),
    stored=False,
)
# For each of range(count), the last of `rows` that names it, or -1.
LAST_PLACES = Op(
    "last_places",
    lambda rows, count: ((count,), _indices_rule(rows, count)[1]),
    kernel=lambda node, rows: indexing.last_places(_rows(rows, node.size), node.size),
)
