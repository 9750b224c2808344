"""Transcripts as entries, and text models in model files."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import xxhash

from emotk.arrays import Floats
from emotk.errors import EmotkError, some
from emotk.models import linear
from emotk.models.bag_of_words import BagOfWords, TextSettings
from emotk.models.ngram import Ngram, tokens_of
from emotk.tables.arpa import arpa_lines, parse_arpa
from emotk.tables.datadir import speakers_beside
from emotk.tables.entry import Entry
from emotk.tables.lineage import Lineage, Step
from emotk.tables.lists import read_list
from emotk.tables.model_file import Kind, ModelFile
from emotk.tables.seen import Seen

_LOCATION = re.compile(r"\.(h5|ark):|(\.(wav|flac|sph|mp3|m4a|ogg|htk)|\|)$", re.IGNORECASE)
_FEW_SENTENCES = 20


def read_transcripts(path: str, keys: Collection[str] | None) -> Iterator[tuple[Entry, str]]:
    """Give each line of a Kaldi `text` with an entry that stands for it.

    Many utterances say just "okay", so the fingerprint covers the key as well as the words.
    """
    texts = read_list(path, allow_empty=True)
    if not texts:
        raise EmotkError(f"{path} has no transcripts.")
    if keys is not None and (missing := set(keys) - texts.keys()):
        raise EmotkError(f"{path} has no transcript for {some(missing)}.")
    if all(map(_LOCATION.search, texts.values())):
        raise EmotkError(f"{path} is a list of audio or features, but transcripts were expected.")
    if Path(path).name in ("utt2spk", "utt2label", "segments"):
        raise EmotkError(f"{path} is not transcripts. In a data directory they are in `text`.")
    speakers = {} if path == "-" else speakers_beside(Path(path), texts)
    nothing = np.empty(0, np.float32)
    for key, text in texts.items():
        if keys is None or key in keys:
            fingerprint = xxhash.xxh3_64_intdigest(" ".join([key, *text.split()]).encode())
            yield Entry(key, nothing, speakers.get(key, ""), fingerprint), text


def pack_ngrams(models: Mapping[str, Ngram], step: Step, seen: Seen) -> ModelFile:
    """Each class is stored as the lines of its ARPA file."""
    classes = tuple(sorted(models))
    texts = {f"arpa_{at}": list(arpa_lines(models[name])) for at, name in enumerate(classes)}
    return ModelFile(Kind.NGRAMS, Lineage((step,), classes=classes), [Lineage()], seen, {}, texts)


def unpack_ngrams(model: ModelFile) -> dict[str, Ngram]:
    return {
        name: parse_arpa(enumerate(model.text(f"arpa_{at}"), 1), model.name)
        for at, name in enumerate(model.lineage.classes)
    }


def _require_known(model: ModelFile, known: set[str], sentences: Sequence[Sequence[str]]) -> None:
    if sum(map(bool, sentences)) > _FEW_SENTENCES and all(map(known.isdisjoint, sentences)):
        words = some({word for each in sentences for word in each}, 3)
        raise EmotkError(f"{model.name} knows none of the words, such as {words}. Check the text.")


def score_sentences(model: ModelFile, texts: Sequence[str]) -> Floats:
    """Class scores from either kind of text model."""
    settings = model.lineage.steps[-1].settings
    sentences = [tokens_of(text, str(settings.get("tokenize", "words"))) for text in texts]
    if model.kind == Kind.WORDS:
        terms = model.text("terms")
        _require_known(model, set(terms), sentences)
        weights = model.array("weights", len(terms) + 1, len(model.lineage.classes))
        bag = BagOfWords(terms, model.array("rarity", len(terms)), weights)
        return linear.apply(weights, bag.vectors(sentences, model.settings(TextSettings).order))
    ngrams = unpack_ngrams(model).values()
    # A word that only some classes know would be a free pass for the others.
    known = set.intersection(*(each.vocabulary() for each in ngrams))
    _require_known(model, known, sentences)
    return np.array([[each.average_log_likelihood(s, known) for each in ngrams] for s in sentences])
