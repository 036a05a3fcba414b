"""Deciding which readings to keep, and how far to trust them."""
