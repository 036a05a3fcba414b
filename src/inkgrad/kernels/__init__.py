"""Numba loops over flat arrays, their launcher, and replay. No kernel knows a layer or a network.

Kernels have no bounds checks. The operations in `inkgrad.autograd` check every shape before they call one.
"""
