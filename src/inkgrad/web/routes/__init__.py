"""The JSON API, which docs/studio.md describes. Each route parses a request, calls one thing and answers."""
