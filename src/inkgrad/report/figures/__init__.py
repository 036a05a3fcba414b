"""The figures that `inkgrad.plots` offers and a report shows."""
