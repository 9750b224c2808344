"""The forms in which tables are stored."""
