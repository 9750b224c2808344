"""Whole systems: packed into one file, and run on audio."""
