"""Importing corpora and other tools' features, and generating demonstration corpora."""
