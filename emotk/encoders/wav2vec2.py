"""wav2vec2, HuBERT and WavLM, through transformers and torch."""

import logging
from collections.abc import Sequence
from typing import Any

from emotk.arrays import Floats
from emotk.encoders import RATE
from emotk.encoders.checkpoint import Checkpoint, digest_of_weights, needs_extra
from emotk.errors import some

log = logging.getLogger(__name__)

_TRAINING_ONLY = "masked_spec_embed"
"""Many checkpoints leave it out, and transformers then initialises it randomly on each load."""
_WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def _load(checkpoint: Checkpoint) -> tuple[Any, Any, set[str]]:
    """The network, its feature extractor, and the names of the weights that the files lack."""
    with needs_extra("torch", checkpoint.name):
        import torch
        import transformers
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)  # utterances run side by side instead

    weights = next(filter(None, map(checkpoint.find, _WEIGHT_FILES)), None)
    if weights is None:
        raise checkpoint.load_error("it has no model.safetensors or pytorch_model.bin")
    if weights.suffix == ".json":
        for shard in set(checkpoint.shards(weights).values()):
            checkpoint.find(shard)
    if checkpoint.find("preprocessor_config.json") is None:
        raise checkpoint.load_error("it has no preprocessor_config.json")
    try:
        # weights_only keeps a .bin file, which is a pickle, from running code.
        network, report = transformers.AutoModel.from_pretrained(
            weights.parent,
            dtype=torch.float32,
            weights_only=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        extractor = transformers.Wav2Vec2FeatureExtractor.from_pretrained(weights.parent)
    except Exception as error:  # torch, pickle, safetensors and transformers each have their own
        raise checkpoint.load_error(
            f"its files are damaged, or hold more than plain weights ({type(error).__name__})"
        ) from None
    network.eval().to("cuda" if torch.cuda.is_available() else "cpu")
    return network, extractor, set(report["missing_keys"])


class Wav2Vec2:
    """Used just as `Whisper` is, but always in float32."""

    precision = "float32"

    def __init__(self, checkpoint: Checkpoint, depth: int, precision: str) -> None:
        self._network, self._extractor, missing = _load(checkpoint)
        self._depth, self.width = depth, checkpoint.size("hidden_size")
        # Some models apply layer norm to their last layer's output, so one extra layer is kept.
        del self._network.encoder.layers[depth + 1 :]
        weights = dict(self._network.named_parameters())
        if _TRAINING_ONLY in missing:
            del weights[_TRAINING_ONLY]
        if lacking := missing & weights.keys():
            raise checkpoint.load_error(f"its weights lack {some(lacking, 2)}")
        if bad := [name for name, each in weights.items() if not each.isfinite().all()]:
            raise checkpoint.load_error(f"{bad[0]} does not hold finite real numbers")
        self.revision = checkpoint.commit or digest_of_weights(
            each.detach().cpu().numpy() for each in weights.values()
        )
        if precision != self.precision:
            log.info("%s runs in float32; only Whisper runs in %s", checkpoint.name, precision)

    def layers(self, samples: Floats) -> Sequence[Floats]:
        import torch

        wave = self._extractor(samples, sampling_rate=RATE, return_tensors="pt").input_values
        with torch.inference_mode():
            found = self._network(wave.to(self._network.device), output_hidden_states=True)
        return [each[0].cpu().numpy() for each in found.hidden_states[1 : self._depth + 1]]
