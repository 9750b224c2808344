"""Metrics of classification and regression, with confidence intervals."""
