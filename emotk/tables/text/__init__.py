"""Lists and sheets that people write or edit, and the names in them."""
