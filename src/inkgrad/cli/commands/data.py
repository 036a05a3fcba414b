"""`inkgrad data`: show what a file, folder or name holds."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from inkgrad.cli.options import AsJson

if TYPE_CHECKING:
    from inkgrad.datasets import Contents

MOST_CLASSES_SHOWN = 64


def data(
    source: Annotated[str, typer.Argument(metavar="PATH", help="A file, a folder, or a name such as mnist.")],
    samples: Annotated[int, typer.Option(min=0, help="How many samples to show.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Show what a data set holds: format, shapes, class counts and a few samples."""
    from inkgrad import datasets
    from inkgrad.cli.drawing import printable

    contents = datasets.inspect(source)
    summary = contents.summary()
    if as_json:
        print(json.dumps(summary))
        return
    sections = [_overview(summary), _class_table(summary), _first_samples(contents, samples)]
    print(printable("\n\n".join(filter(None, sections))))


def _overview(summary: dict[str, Any]) -> str:
    lines = [f"{summary['name']}: {summary['format']}"]
    for split, found in summary["splits"].items():
        shape = " x ".join(map(str, found["shape"]))
        labels = f", labels from {found['label_column']}" if found["label_column"] else ""
        lines.append(
            f"{split:5}  {found['samples']:>9,} samples of {shape} {found['dtype']}, "
            f"values {found['min']:g} to {found['max']:g}{labels if found['labelled'] else ', no labels'}"
        )
        if left_out := found["left_out"]:
            lines.append(f"       left out, as an index or a remark: {', '.join(left_out)}")
    if not summary["classes"] and any(found["labelled"] for found in summary["splits"].values()):
        lines.append("The labels look continuous, so they keep their values, as targets for regression.")
    if summary["classes"] and not summary["splits"].get("test", {}).get("counts"):
        lines.append("There is no labelled test split, so training will report validation figures.")
    return "\n".join(lines)


def _class_table(summary: dict[str, Any]) -> str:
    classes = summary["classes"]
    counts = {split: found["counts"] for split, found in summary["splits"].items() if found["counts"]}
    if not counts:
        return ""
    rows = [[f"{len(classes):,} classes", *counts]]
    rows += [[name, *(f"{n[name]:,}" for n in counts.values())] for name in classes[:MOST_CLASSES_SHOWN]]
    width = max(len(row[0]) for row in rows)
    lines = [row[0].ljust(width) + "".join(cell.rjust(9) for cell in row[1:]) for row in rows]
    if len(classes) > MOST_CLASSES_SHOWN:
        lines.append(f"and {len(classes) - MOST_CLASSES_SHOWN:,} more")
    return "\n".join(lines)


def _first_samples(contents: Contents, count: int) -> str:
    import numpy as np

    from inkgrad.cli.drawing import draw_images

    x, labels, *_ = next(iter(contents.splits.values()))
    x = x[:count]
    captions = [""] * len(x)
    if labels is not None:
        captions = [contents.classes[label] if contents.classes else str(label) for label in labels[:count]]
    if x.ndim in (3, 4):
        return draw_images(x, captions)
    rows = (np.array2string(row.ravel(), precision=4, threshold=8, suppress_small=True) for row in x)
    return "\n".join(f"{row}  {caption}".rstrip() for row, caption in zip(rows, captions, strict=True))
