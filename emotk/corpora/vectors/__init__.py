"""Other tools' vectors, one an utterance."""
