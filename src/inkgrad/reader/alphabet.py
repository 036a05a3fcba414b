"""What the network sees and what it can say: the contract between training and reading."""

DIGITS = "0123456789"
MARKS = ".,-/"
OTHER = "?"  # a letter, a symbol or a scribble
CLASSES = ("", *DIGITS, *MARKS, OTHER)  # class 0 is CTC's blank

LINE_HEIGHT = 32  # a line is (LINE_HEIGHT, any width) uint8: 0 for paper, 255 for ink
FRAME_WIDTH = 4  # the network gives one prediction for this many columns
