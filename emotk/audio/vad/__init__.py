"""Voice activity detection (VAD), endpointing, and telling talkers apart by channel."""
