"""Phone sets, alignment and label formats."""
