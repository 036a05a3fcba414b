"""Drawn training lines: `paths` -> `glyphs` -> `writing` -> `paper`, put together by `lines`."""
