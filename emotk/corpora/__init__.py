"""One importer a corpus, and the demonstration corpus."""
