"""The Learner, and what it is put together from."""
