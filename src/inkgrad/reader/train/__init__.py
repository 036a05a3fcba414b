"""Training the reader on drawn scenes, and tuning it to a user's handwriting."""

from inkgrad.reader.train.training import train_reader

__all__ = ["train_reader"]
