"""Fused loops: one generated kernel for any chain of elementwise operations, sums and maxima."""
