"""`Tensor`, the trace that names its operations, and the tape that runs them backwards."""
