"""A reader for each kind of source. `detect` tells them apart."""
