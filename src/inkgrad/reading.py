"""`inkgrad.read`: one call for loose numbers, a form or a table."""

from typing import TYPE_CHECKING, Any, Literal, overload

from inkgrad import reader
from inkgrad.data.pictures import Source
from inkgrad.errors import InkgradError
from inkgrad.files import PathLike

if TYPE_CHECKING:
    from inkgrad.forms import Form, Sheet, TableReading


@overload
def read(source: Source, *, form: Form | PathLike, **options: Any) -> Sheet: ...
@overload
def read(source: Source, *, table: Literal[True], **options: Any) -> TableReading: ...
@overload
def read(source: Source, **options: Any) -> reader.Reading: ...
def read(
    source: Source, *, form: Form | PathLike | None = None, table: bool = False, **options: Any
) -> reader.Reading | Sheet:
    """Read the handwritten numbers in a path, a file's bytes, a PIL image or an array.

    The result has `.text`, `.confidence` and `.numbers`, and `options` are those of `inkgrad.reader.Reader`.
    With `form`, a form file's path, it has `.fields` by name instead. With `table`, each number has its `.row`
    and `.column`. Both take one page, and only the options `model` and `review_below`.
    """
    if form is None and not table:
        return reader.read(source, **options)
    from inkgrad.forms import FormReader, TableReader

    if form is not None and table:
        raise InkgradError("a page is read as a form or as a table, not both")
    if unused := sorted(options.keys() - {"model", "review_below"}):
        raise InkgradError(f"{unused[0]} cannot be used with {'table' if table else 'form; a field has its own hints'}")
    return (TableReader(**options) if form is None else FormReader(form, **options)).read(source)
