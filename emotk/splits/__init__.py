"""Folds, and the rules that keep test audio out of training."""
