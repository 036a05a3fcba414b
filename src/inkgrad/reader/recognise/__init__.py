"""Reading what a box holds."""
