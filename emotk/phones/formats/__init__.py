"""The formats of phone labels."""
