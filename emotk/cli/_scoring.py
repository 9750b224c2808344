"""Scoring a table with each kind of model."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.models import phone_gmms
from emotk.models.adaptation import AdaptedScorer, mean_score
from emotk.models.scoring import ScoreSettings
from emotk.parallel import batches, ordered_map
from emotk.phones.joining import Phones, frames_with_phones
from emotk.tables import gmm_file, hdf5
from emotk.tables.entry import Entry, InTraining, Table
from emotk.tables.features import frames_for, in_order_of
from emotk.tables.model_file import Kind, ModelFile

_BATCH_FRAMES = 16384
FrameScorer = Callable[[Floats, Phones], Floats]


def _frame_scorer(model: ModelFile, top: int, has_phones: bool) -> tuple[FrameScorer, int]:
    """A function from frames to their class scores, and the width of frame that it takes."""
    count = len(model.lineage.classes)
    if model.kind == Kind.ADAPTED:
        ubm, adapted = gmm_file.adapted_of(model)
        scorer = AdaptedScorer(ubm, adapted, top)
        return lambda frames, _: scorer(frames), ubm.means.shape[1]
    owners = model.text("phones")
    if phone_gmms.SHARED not in owners:
        raise hdf5.damaged(model.name)
    if len(owners) > 1 and not has_phones:
        raise EmotkError(f"{model.name} has GMMs for each phone, so it needs --phones CTM.")
    gmms = gmm_file.unpack(model, "class", count * len(owners))
    sets = {phone: gmms[at * count : (at + 1) * count] for at, phone in enumerate(owners)}
    return lambda *batch: phone_gmms.log_likelihoods(sets, *batch), gmms[0].means.shape[1]


def score_frames(
    model: ModelFile, table: Table, ctm: str | None, settings: ScoreSettings, threads: int
) -> Iterator[Entry]:
    weights = settings.weights()
    if weights and not ctm:
        raise EmotkError("--phone-weights needs --phones CTM, as align-phones writes it.")
    scorer, width = _frame_scorer(model, settings.top_gauss, ctm is not None)
    joined = frames_with_phones(table, frames_for(model, width, table), ctm)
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
    from emotk.tables.text import read_transcripts, score_sentences

    entries, texts = zip(*read_transcripts(path, keys), strict=True)
    for entry, scores in zip(entries, score_sentences(model, texts), strict=True):
        yield replace(entry, values=scores.astype(np.float32), in_training=model.seen.mark(entry))


def score_vectors(model: ModelFile, tables: Sequence[Table]) -> Iterator[Entry]:
    from emotk.models import linear
    from emotk.tables.vectors import LinearModel, Vectors, is_supervector

    classifier, tables = LinearModel.of(model), in_order_of(model, tables)

    def marked(table: Table) -> Iterator[Entry]:
        has_ubm = is_supervector(table.lineage)
        for entry in table:
            by_ubm = entry.in_training if has_ubm else InTraining.NO
            yield replace(entry, in_training=max(by_ubm, model.seen.mark(entry)))

    with Vectors([replace(each, entries=marked(each)) for each in tables]) as vectors:
        for table, width, wanted in zip(tables, vectors.widths, classifier.widths, strict=True):
            if width not in (0, wanted):
                raise EmotkError(
                    f"{table.name} has {width} values a vector, but {model.name} wants {wanted}."
                )
        vectors.widths = classifier.widths
        norms = vectors.speaker_norms(classifier.scaler) if classifier.speaker_norm else {}
        for keys in vectors.in_chunks(list(vectors.entries)):
            scores = linear.evidence(
                classifier.weights, vectors.scaled(keys, classifier.scaler, norms)
            )
            for key, row in zip(keys, scores, strict=True):
                yield replace(vectors.entries[key], values=row)
