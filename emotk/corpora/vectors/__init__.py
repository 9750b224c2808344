"""Other tools' features, with one vector per utterance."""
