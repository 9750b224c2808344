"""Speech emotion recognition in the Kaldi style."""

__version__ = "0.1.0.dev0"
