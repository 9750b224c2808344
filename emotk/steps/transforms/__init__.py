"""Steps from features to features."""
