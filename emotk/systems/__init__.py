"""Graphs of steps: assembling, packing and running them."""
