"""One case, trained by inkgrad and by each peer. Each trainer returns a function that runs an epoch."""
