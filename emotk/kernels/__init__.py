"""Inner loops in numba, named for the modules they serve. Unchecked memory access stays here."""
