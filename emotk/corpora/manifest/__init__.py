"""A user's table of utterances."""
