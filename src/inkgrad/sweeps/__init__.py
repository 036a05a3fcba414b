"""Many runs at once: every setting of a grid, with every seed.

`grid` lists the runs, `workers` trains them, `journal` keeps the finished ones in case of a kill, and `results`
ranks them. `runner` joins those steps.
"""

from inkgrad.sweeps.of_recipes import sweep_recipe
from inkgrad.sweeps.results import Results, Run, Standing
from inkgrad.sweeps.runner import sweep

__all__ = ["Results", "Run", "Standing", "sweep", "sweep_recipe"]
