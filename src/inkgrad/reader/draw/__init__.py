"""Drawing the scenes that the reader learns from."""
