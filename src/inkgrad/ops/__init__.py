"""The operations. Each is declared once: its shape rule, how it is computed and, beside those, its derivative.

A derivative is `(dy, y, *inputs, *settings)` -> a gradient for each input, where `dy` is the gradient of the result
`y`. It is written with Tensor operations, so the backward pass is a graph like any other. The tape undoes
broadcasting, so none is undone here.
"""
