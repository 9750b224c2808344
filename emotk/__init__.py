"""Speech emotion recognition in the Kaldi style."""

import os

__version__ = "0.3.0"

# Unless this is set before its import, ONNX Runtime stores a device id and reports its start-up.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
