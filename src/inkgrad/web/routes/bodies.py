"""A file as the body of a request, or of a download."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.responses import Response

from inkgrad.errors import InkgradError

_TYPES = {
    "csv": "text/csv",
    "toml": "application/toml",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}


async def _content(request: Request) -> bytes:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InkgradError("send the file itself as the body, not a form: curl --data-binary @FILE")
    return await request.body()


Content = Annotated[bytes, Depends(_content)]
Name = Annotated[str, Query(min_length=1, max_length=1000)]


def download(name: str, content: bytes) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=_TYPES[name.rpartition(".")[2]], headers=headers)
