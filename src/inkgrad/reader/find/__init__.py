"""Finding where the numbers are."""
