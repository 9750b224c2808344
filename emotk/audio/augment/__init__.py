"""Perturbed copies of utterances, for training."""
