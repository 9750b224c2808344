"""Forced alignment and phone recognition."""
