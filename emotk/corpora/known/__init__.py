"""An importer for each corpus whose layout is known."""
