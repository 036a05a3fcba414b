"""Data sets, file formats, splits and batches."""
