"""Reading handwritten numbers from photos, scans and drawings.

`find` marks where the writing is, `recognise` reads a box with nothing erased, and `judge` decides which boxes are
whole numbers and how far to trust them. `page` joins those steps. `train` teaches them on what `draw` draws.
"""

from inkgrad.reader.find.sightings import Sighting
from inkgrad.reader.hints import Choices, Pattern, apply_hints
from inkgrad.reader.networks import SHIPPED_MODEL
from inkgrad.reader.output import write_csv, write_jsonl, write_text
from inkgrad.reader.pyramid import WORKING_SIZE
from inkgrad.reader.reader import Reader, flag_duplicates, read
from inkgrad.reader.recognise.decode import Frames, guess
from inkgrad.reader.results import Number, Reading

__all__ = [
    "SHIPPED_MODEL",
    "WORKING_SIZE",
    "Choices",
    "Frames",
    "Number",
    "Pattern",
    "Reader",
    "Reading",
    "Sighting",
    "apply_hints",
    "flag_duplicates",
    "guess",
    "read",
    "write_csv",
    "write_jsonl",
    "write_text",
]
