"""Data directories, and their speakers, transcripts, ratings and turns."""
