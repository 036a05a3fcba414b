"""Named, ready-made runs."""

from inkgrad.recipes.catalogue import RECIPES, get
from inkgrad.recipes.recipe import Recipe

__all__ = ["RECIPES", "Recipe", "get"]
