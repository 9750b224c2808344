"""Compiled loops. numba's internals and unchecked memory access stay in this folder."""
