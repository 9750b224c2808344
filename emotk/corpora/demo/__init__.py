"""Generated corpora, on which the recipes run without a download."""
