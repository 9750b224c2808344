"""Steps that take audio."""
