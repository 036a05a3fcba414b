"""The matrix product, which linear layers, attention and convolutions all come down to."""
