"""Arrays in, arrays out: framing, cepstra, pitch, prosody and warping."""
