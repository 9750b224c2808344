"""Launching jobs, and knowing which need not run again."""
