"""Compiling kernels, recording their calls, and running those on threads."""
