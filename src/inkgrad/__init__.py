"""A small, fast neural-network library that reads handwritten numbers."""

__version__ = "0.1.0"
