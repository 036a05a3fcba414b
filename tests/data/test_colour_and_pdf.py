import io

import numpy as np
import pytest
from PIL import Image

from inkgrad.data.pictures import open_grey, open_pages
from inkgrad.errors import DataError


def saved(image, format):
    image.save(file := io.BytesIO(), format)
    return file.getvalue()


@pytest.mark.parametrize("format", ["PNG", "JPEG", "PDF", "GIF"])
def test_a_page_comes_in_colour_when_asked(format):
    content = saved(Image.new("RGB", (60, 40), (20, 40, 200)), format)
    [picture] = open_pages(content, colour=True, enough=20)
    assert picture.colour.shape == (*picture.grey.shape, 3)
    np.testing.assert_allclose(picture.colour[5, 5], [20, 40, 200], atol=3)
    assert next(open_pages(content)).colour is None
    assert next(open_pages(saved(Image.new("RGB", (60, 40), "grey"), format), colour=True)).colour is None


@pytest.mark.parametrize("before", [b"\xef\xbb\xbf", b"Content-Type: application/pdf\r\n\r\n", b" " * 3000])
def test_a_pdf_may_have_bytes_before_its_header(before):
    content = saved(Image.linear_gradient("L"), "PDF")
    np.testing.assert_array_equal(open_grey(before + content), open_grey(content))


def test_a_pdf_with_a_password_says_so():
    lock = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%s> /U <%s> >> /Root" % (b"ab" * 32, b"cd" * 32)
    with pytest.raises(DataError, match="needs a password"):
        open_grey(saved(Image.linear_gradient("L"), "PDF").replace(b"/Root", lock))
