"""A pretrained model's config and weights, in a folder or on the Hugging Face hub."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.files import note_input

log = logging.getLogger(__name__)

_FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm")
_SAFETENSORS, _SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
_CLASSIC = "Or train with --system classic, which needs no encoder."


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn an ImportError into an error that says which extra to install."""
    try:
        yield
    except ImportError as error:
        raise EmotkError(
            f"{purpose} needs the {extra} extra, as {error.name or error} is missing.\n"
            f'In emotk\'s folder, run: pip install ".[{extra}]". {_CLASSIC}'
        ) from None


def digest_of_weights(tensors: Iterable[Floats]) -> str:
    """The revision of a model in a local folder, so that changed weights are noticed."""
    digest = xxhash.xxh3_64()
    for tensor in tensors:
        digest.update(np.ascontiguousarray(tensor).data)
    return digest.hexdigest()


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


class Checkpoint:
    """The files of one model at one revision. Those on the hub are downloaded as they are needed.

    The hub is asked only for what its local cache lacks. So all jobs of an experiment get the same
    commit, and a node without a network does not wait for one.
    """

    def __init__(self, name: str, revision: str) -> None:
        self.name, self._revision = name, revision
        self.is_folder = Path(name).is_dir()
        if self.is_folder:
            for each in (Path(name), *Path(name).iterdir()):
                note_input(each)
        elif Path(name).exists() or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
            raise self.load_error("it is neither a folder nor a name on the hub")
        config = self.find("config.json")
        if config is None:
            raise self.load_error("it has no config.json")
        self.commit = "" if self.is_folder else config.parent.name
        """The hub's cache keeps a model's files in a folder that is named by their commit."""
        self._revision = self.commit
        self.config = self._read_json(config)
        if (family := self.config.get("model_type")) not in _FAMILIES:
            raise self.load_error(f"its model_type is {family}")
        self.is_whisper = family == "whisper"
        self.depth = self.size("encoder_layers" if self.is_whisper else "num_hidden_layers")

    def load_error(self, cause: str) -> EmotkError:
        return EmotkError(
            f"cannot load the encoder {self.name}: {cause}.\n"
            "Name a whole Whisper, wav2vec2, HuBERT or WavLM model, on the hub or in a folder. "
            + _CLASSIC
        )

    def size(self, name: str) -> int:
        """A whole number from config.json."""
        value = self.config.get(name)
        if type(value) is not int or value < 1:
            raise self.load_error(f"its config.json gives no {name}")
        return value

    def find(self, file_name: str) -> Path | None:
        """The local path of one of the model's files; None if it has no such file."""
        if self.is_folder:
            path = Path(self.name, file_name)
            return path if path.is_file() else None
        with needs_extra("encoder", "an encoder"):
            from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.name, file_name, revision=self._revision)
        if cached is None:
            return self._download(file_name)
        return Path(cached) if isinstance(cached, str) else None

    def _download(self, file_name: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            if not file_name.endswith(".json"):
                log.info("downloading %s of %s, once", file_name, self.name)
            return Path(hf_hub_download(self.name, file_name, revision=self._revision))
        except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
            raise self.load_error(
                f"there is no such folder, and no open model with the revision {self._revision} "
                "on the hub"
            ) from None
        except Exception as error:  # each version of the hub's client has another HTTP library
            is_offline = isinstance(error, errors.LocalEntryNotFoundError)
            if isinstance(error, errors.EntryNotFoundError) and not is_offline:
                return None
            raise EmotkError(
                f"cannot download {self.name}: {_first_line(error)}.\n"
                "Run this once with a network and a writable HF_HOME, or name a folder that holds "
                f"the model. {_CLASSIC}"
            ) from None

    def _read_json(self, path: Path) -> dict[str, Any]:
        try:
            return {**json.loads(path.read_bytes())}
        except (ValueError, TypeError):
            raise self.load_error(f"its {path.name} is damaged") from None

    def shards(self, index: Path) -> dict[str, str]:
        """The file of each tensor, in a model that is saved in several."""
        files = self._read_json(index).get("weight_map")
        if not isinstance(files, dict):
            raise self.load_error(f"its {index.name} is damaged")
        return {tensor: Path(str(file)).name for tensor, file in files.items()}

    @cached_property
    def _file_of_tensor(self) -> dict[str, str]:
        if path := self.find(_SAFETENSORS):
            with self._opened(path) as file:
                return dict.fromkeys(file.keys(), _SAFETENSORS)
        if index := self.find(_SHARD_INDEX):
            return self.shards(index)
        raise self.load_error(
            f"it has no {_SAFETENSORS}, which transformers' save_pretrained writes"
        )

    @contextmanager
    def _opened(self, path: Path) -> Iterator[Any]:
        with needs_extra("encoder", "an encoder"):
            import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
            from safetensors import SafetensorError, safe_open

        try:
            with safe_open(os.fspath(path), "numpy") as file:
                yield file
        except SafetensorError as error:
            raise self.load_error(f"its {path.name} is damaged or cut short ({error})") from None

    def tensor(self, name: str, shape: tuple[int, ...]) -> Floats:
        """One tensor in float32, with or without the prefix that a model with a head gives it.

        The file is mapped anew for each, so that the pages read do not add up in memory.
        """
        stored = name if name in self._file_of_tensor else f"model.{name}"
        if stored not in self._file_of_tensor:
            raise self.load_error(f"its weights lack {name}")
        if (path := self.find(self._file_of_tensor[stored])) is None:
            raise self.load_error(f"it lacks the file {self._file_of_tensor[stored]}")
        with self._opened(path) as file:
            tensor = file.get_tensor(stored)
        if tensor.shape != shape:
            raise self.load_error(
                f"{name} is shaped {tensor.shape}, but config.json implies {shape}"
            )
        if tensor.dtype.kind in "iub" or not np.isfinite(tensor).all():
            raise self.load_error(f"{name} does not hold finite real numbers")
        return tensor.astype(np.float32, copy=False)
