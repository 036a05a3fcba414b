"""Model files. docs/model-file.md has the layout.

A user's `forward` is heard by the `recorder` at several sizes. Each call becomes a `listing` of steps, and `fitting`
makes one `graph` of them. `architecture` describes the layers with their graphs, and `modelfile` stores that.
"""
