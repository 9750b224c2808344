"""Scoring a table with each kind of model."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, excerpt
from emotk.models import phone_gmms
from emotk.models.adaptation import AdaptedScorer
from emotk.parallel import batches, ordered_map
from emotk.phones.joining import Phones, speech_frames
from emotk.settings import Settings, setting
from emotk.tables import gmm_file
from emotk.tables.entry import Entry, Table
from emotk.tables.features import frames_for
from emotk.tables.model_file import Kind, ModelFile

_BATCH_FRAMES = 4096
FrameScorer = Callable[[Floats, Phones], Floats]


@dataclass(frozen=True)
class ScoreSettings(Settings):
    top_gauss: int = setting(
        10, "Score adapted GMMs on each frame's best Gaussians of the UBM; 0 is exact.", low=0
    )
    per_frame: bool = setting(False, "Write a row for each frame, not their mean.")
    phone_weights: str = setting(
        "all",
        "Weigh frames by phone: `aa,ae` uses only these; in `aa=3,*=1`, * is every other phone.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights() and self.per_frame:
            raise EmotkError("--phone-weights shapes an utterance's mean. Leave out --per-frame.")

    def weights(self) -> dict[str, float]:
        if self.phone_weights == "all":
            return {}
        try:
            pairs = [each.strip().partition("=") for each in self.phone_weights.split(",")]
            weights = {phone: float(weight or 1) for phone, _, weight in pairs}
            if "" in weights or not all(0 <= each < np.inf for each in weights.values()):
                raise ValueError
        except ValueError:
            raise EmotkError(
                f"--phone-weights is {excerpt(self.phone_weights)}. Write it as aa,ae or aa=3,*=1."
            ) from None
        return weights


def _frame_scorer(model: ModelFile, top: int, has_phones: bool) -> tuple[FrameScorer, int]:
    """A function from frames to their class scores, and the width of frame that it takes."""
    count = len(model.lineage.classes)
    if model.kind == Kind.ADAPTED:
        ubm = gmm_file.ubm_of(model)
        scorer = AdaptedScorer(ubm, gmm_file.unpack(model, "class", count), top)
        return lambda frames, _: scorer(frames), ubm.means.shape[1]
    owners = model.texts.get("phones", ())
    if len(owners) > 1 and not has_phones:
        raise EmotkError(f"{model.name} has GMMs for each phone, so it needs --phones CTM.")
    gmms = gmm_file.unpack(model, "class", count * len(owners))
    sets = {phone: gmms[at * count : (at + 1) * count] for at, phone in enumerate(owners)}
    return lambda *batch: phone_gmms.log_likelihoods(sets, *batch), gmms[0].means.shape[1]


def mean_score(scores: Floats, shares: Sequence[float] = ()) -> Floats:
    """With no frames there is no evidence, and every class scores 0."""
    weights = np.array(shares, np.float64) if shares else np.ones(len(scores))
    mean: Floats = np.einsum("t,tc->c", weights, scores) / (weights.sum() or 1)
    return mean.astype(np.float32)


def score_frames(
    model: ModelFile, table: Table, ctm: str | None, settings: ScoreSettings, threads: int
) -> Iterator[Entry]:
    weights = settings.weights()
    if weights and not ctm:
        raise EmotkError("--phone-weights needs --phones CTM, as align-phones writes it.")
    scorer, width = _frame_scorer(model, settings.top_gauss, ctm is not None)
    joined = speech_frames(table, frames_for(model, width, table), ctm)
    unmet = weights.keys() - {"*"}

    def score_batch(batch: list[tuple[Entry, Phones]]) -> list[Entry]:
        frames = [entry.values for entry, _ in batch]
        with np.errstate(all="ignore"):
            scores = scorer(
                frames[0] if len(batch) == 1 else np.concatenate(frames),
                np.concatenate([phones for _, phones in batch]),
            )
        parts = np.split(scores, np.cumsum([len(each) for each in frames[:-1]], dtype=int))
        results = []
        for (entry, phones), part in zip(batch, parts, strict=True):
            if not np.isfinite(part).all():
                raise EmotkError(f"{table.name}: {entry.key} is too far from the model to score.")
            if unmet:
                unmet.difference_update(phones.tolist())
            scored = replace(entry, values=part, in_training=model.seen.mark(entry))
            if not settings.per_frame:
                shares = [weights.get(p, weights.get("*", 0)) for p in phones] if weights else []
                scored = replace(scored, values=mean_score(part, shares), frames=None)
            results.append(scored)
        return results

    def entries() -> Iterator[Entry]:
        work = batches(joined, lambda pair: len(pair[0].values) + 1, _BATCH_FRAMES)
        for results in ordered_map(score_batch, work, threads):
            yield from results
        if weights and unmet == weights.keys():
            raise EmotkError(f"no frame has a phone of --phone-weights {settings.phone_weights}.")

    return entries()


def score_text(model: ModelFile, path: str, keys: Collection[str] | None) -> Iterator[Entry]:
    from emotk.models.ngram import tokens_of
    from emotk.tables.text import read_transcripts, unpack_ngrams

    ngrams = list(unpack_ngrams(model).values())
    # A word that only some classes know would be a free pass for the others.
    vocabulary = set.intersection(*(each.vocabulary() for each in ngrams))
    tokenize = str(model.lineage.steps[-1].settings["tokenize"])
    for entry, text in read_transcripts(path, keys):
        words = tokens_of(text, tokenize)
        scores = [each.average_log_likelihood(words, vocabulary) for each in ngrams]
        yield replace(entry, values=np.array(scores, "f4"), in_training=model.seen.mark(entry))
