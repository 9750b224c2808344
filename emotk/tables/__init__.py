"""Tables keyed by utterance, in every form that they are stored in."""
