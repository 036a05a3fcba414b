"""Machine code over plain memory. No kernel knows a layer, a network or a gradient tape.

Kernels have no bounds checks. The operations' shape rules are what keeps them inside their buffers.
"""
