"""Which network runs a checkpoint."""

import logging

from emotk.encoders import wav2vec2
from emotk.encoders.checkpoint import Checkpoint
from emotk.encoders.network import Network
from emotk.encoders.whisper import Whisper

log = logging.getLogger(__name__)


def is_whisper(checkpoint: Checkpoint) -> bool:
    """True for Whisper, False for the wav2vec2 family, and an error for any other model."""
    family = checkpoint.config.get("model_type")
    if family not in ("whisper", *wav2vec2.FAMILIES):
        raise checkpoint.load_error(f"its model_type is {family}")
    return bool(family == "whisper")


def depth_of(checkpoint: Checkpoint) -> int:
    return checkpoint.size("encoder_layers" if is_whisper(checkpoint) else "num_hidden_layers")


def load_network(checkpoint: Checkpoint, depth: int, precision: str) -> Network:
    """Load the encoder's first `depth` layers."""
    if is_whisper(checkpoint):
        return Whisper(checkpoint, depth, precision)
    network = wav2vec2.Wav2Vec2(checkpoint, depth)
    if precision != network.precision:
        log.info("%s runs in float32; only Whisper runs in %s", checkpoint.name, precision)
    return network
