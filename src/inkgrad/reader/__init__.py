"""Reading handwritten numbers from photos, scans and drawings.

A picture goes through `ink` (flatten the light), `rules` (take out printed lines), `layout` (find the
lines of writing), `strips` (cut each out), `network` and `decode`. `page` joins those steps.
"""

from inkgrad.reader.hints import Choices, Pattern
from inkgrad.reader.output import write_csv, write_jsonl, write_text
from inkgrad.reader.reader import Reader, flag_duplicates, read
from inkgrad.reader.results import Number, Reading

__all__ = [
    "Choices",
    "Number",
    "Pattern",
    "Reader",
    "Reading",
    "flag_duplicates",
    "read",
    "write_csv",
    "write_jsonl",
    "write_text",
]
