"""Arrays in, arrays out: mixtures, adaptation, n-grams and fusion."""
