"""Adapting a trained system to new audio, with or without labels."""
