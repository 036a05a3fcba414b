"""What reading forms and reading tables share: opening one page, or a pile of them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from inkgrad.data.pictures import Picture, Source, open_pages
from inkgrad.errors import DataError
from inkgrad.files import PathLike, replacing
from inkgrad.forms.results import Sheet, TableReading
from inkgrad.reader import Reading
from inkgrad.reader.annotate import ANNOTATED_SUFFIXES, annotated
from inkgrad.reader.folders import Found
from inkgrad.reader.piles import read_in_order

ENOUGH = 2000  # pixels along a page's longer side
open_in_colour = partial(open_pages, enough=ENOUGH, colour=True)


class PageReader[Result: (Sheet, TableReading)](ABC):
    enough = ENOUGH
    _result: type[Result]

    @abstractmethod
    def read_picture(self, picture: Picture, name: str = "") -> Result:
        """Read a page that `open_pages(source, enough=self.enough, colour=True)` gave."""

    def read(self, source: Source) -> Result:
        """Read one page: a path, a file's bytes, a PIL image or an array. What cannot be read raises DataError."""
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
        try:
            with closing(open_in_colour(source)) as pages:
                picture = next(pages)
                if next(pages, None):
                    raise DataError(f"it has several pages; {type(self).__name__}.read_files reads each")
            if (result := self.read_picture(picture, name)).error is not None:
                raise DataError(result.error)
        except DataError as error:
            raise DataError(f"{name}: {error}" if name else str(error)) from error
        return result

    def read_files(self, paths: Iterable[PathLike], *, annotate: PathLike | None = None) -> Iterator[Result]:
        """Yield a result for each page of each file, in order. One that cannot be read has `error` set."""

        def read(picture: Picture, file: Found) -> Result:
            result = self.read_picture(picture, file.name)
            if annotate is not None:
                name = file.short_name + f".page{picture.page}" * (picture.page > 1) + ANNOTATED_SUFFIXES[0]
                with replacing(Path(annotate, name)) as temporary:
                    annotated(picture, Reading(result.numbers)).save(temporary, "PNG", compress_level=1)
            return result

        def failed(file: Found, page: int, cause: str) -> Result:
            return self._result(file=file.name, page=page, error=cause)

        return read_in_order(paths, read, failed, open_in_colour)
