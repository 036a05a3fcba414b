"""What a text can hold, and what else the line network can say."""

DIGITS = "0123456789"
MARKS = ".,-/+:"
HALF = "½"
WRITTEN = DIGITS + MARKS + HALF

LETTER = "?"  # or a symbol, or a scribble
FILLER = "x"  # a cross, a tick, a blob or a stroke that fills an empty box
STRUCK = "#"  # a character that was crossed out
GAP = " "  # one thing ends here and another begins
MORE = "…"  # the number goes on beyond this end of the box
PRINTED_LETTER = "¶"
PRINTED_DIGITS = "⓪①②③④⑤⑥⑦⑧⑨"

FIRST_CLASSES = ("", *DIGITS, *".,-/", LETTER)  # those of version 0.1's readers; class 0 is CTC's blank
CLASSES = (*FIRST_CLASSES, *"+:", HALF, FILLER, STRUCK, GAP, MORE, PRINTED_LETTER, *PRINTED_DIGITS)
