"""Steps that give scores."""
