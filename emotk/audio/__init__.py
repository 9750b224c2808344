"""Audio: decoding, recordings, voice activity and augmentation."""
