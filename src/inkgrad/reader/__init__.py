"""Reading handwritten numbers from photos, scans and drawings.

A picture goes through `ink` (flatten the light), `borders` and `rules` (take out what is not writing),
`layout` (find the lines), `strips` (cut each out), `network` and `decode`. `attempts` joins those steps,
and `page` turns the best attempt into numbers.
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
