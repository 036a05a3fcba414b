"""`Tensor`, the tape, and each operation's forward beside its backward. The only place with a derivative."""
