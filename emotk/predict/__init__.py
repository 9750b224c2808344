"""Labelling recordings: their segments, rows, summaries and pictures."""
