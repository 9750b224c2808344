"""Where there is speech, and on which channel."""
