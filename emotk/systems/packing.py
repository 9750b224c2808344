"""A system's parts in one model file, with nothing of the corpus that they were trained on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from emotk.errors import EmotkError
from emotk.tables import gmm_file, hdf5
from emotk.tables.features import in_order_of
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import Kind, ModelFile, read_model
from emotk.tables.seen import Seen

PART_KINDS = (Kind.UBM, Kind.ADAPTED, Kind.LINEAR, Kind.FUSER)
_CHAINS = ("extract-feats", "extract-feats pool-feats", "extract-feats train-ubm pool-feats")
_RESULT_FIELDS = ("protocol", "count", "uar", "accuracy", "interval", "per_class")


@dataclass(frozen=True)
class _Output:
    """A classifier as its fuser knows it: by the lineage of its scores."""

    name: str
    lineage: Lineage
    classifier: ModelFile


@dataclass(frozen=True)
class Parts:
    ubms: Mapping[str, ModelFile]
    """By their identity, as supervectors name them."""
    classifiers: Sequence[ModelFile]
    """In the order in which the fuser takes them."""
    fuser: ModelFile

    @staticmethod
    def of(models: Sequence[ModelFile]) -> "Parts":
        """Fit the parts together, and refuse a set that cannot run on audio alone."""
        fusers = [each for each in models if each.kind == Kind.FUSER]
        if len(fusers) != 1:
            raise EmotkError("a system needs one fuser, which also calibrates a lone classifier.")
        (fuser,) = fusers
        scoring = {str(each.steps[:-1]): each.steps[-1] for each in fuser.inputs if each.steps}
        outputs = []
        for each in (model for model in models if model.kind in (Kind.ADAPTED, Kind.LINEAR)):
            step = scoring.get(str(each.lineage.steps))
            if each.lineage.classes != fuser.lineage.classes:
                raise EmotkError(f"{each.name} and {fuser.name} have different classes.")
            outputs.append(
                _Output(each.name, each.lineage.then("score", step.settings if step else {}), each)
            )
        classifiers = [each.classifier for each in in_order_of(fuser, outputs)]
        given = {gmm_file.identity_of(gmm_file.ubm_of(m)): m for m in models if m.kind == Kind.UBM}
        ubms = {}
        for classifier in classifiers:
            for lineage in classifier.inputs:
                commands = " ".join(step.command for step in lineage.steps)
                if commands not in _CHAINS:
                    raise EmotkError(
                        f"{classifier.name} takes input made by {commands or 'another tool'}, "
                        "which predict cannot run. It runs extract-feats, then perhaps pool-feats."
                    )
                if identity := lineage.steps[-1].settings.get("ubm"):
                    if identity not in given:
                        raise EmotkError(
                            f"{classifier.name} needs the UBMs of its supervectors too."
                        )
                    ubms[str(identity)] = given[str(identity)]
        return Parts(ubms, classifiers, fuser)


def pack(parts: Parts, least_fits: Mapping[str, float], result: Mapping[str, Any]) -> ModelFile:
    """`least_fits` has, for some UBMs, the log-likelihood a frame under which audio is unusual."""
    models = [*parts.ubms.values(), *parts.classifiers, parts.fuser]
    steps = [
        {
            "kind": each.kind,
            "lineage": each.lineage.to_json(),
            "inputs": [i.to_json() for i in each.inputs],
        }
        for each in models
    ]
    arrays = {
        f"{at}.{name}": a for at, each in enumerate(models) for name, a in each.arrays.items()
    }
    arrays["least_fits"] = np.array(
        [least_fits.get(each, -1e30) for each in parts.ubms], np.float64
    )
    summary = {name: result[name] for name in _RESULT_FIELDS if name in result}
    texts = {"steps": [json.dumps(each) for each in steps], "result": [json.dumps(summary)]}
    lineage = Lineage(classes=parts.fuser.lineage.classes).then("pack-model", {})
    return ModelFile(Kind.SYSTEM, lineage, [], Seen(), arrays, texts)


@dataclass(frozen=True)
class Packed:
    parts: Parts
    least_fits: Mapping[str, float]
    result: Mapping[str, Any]


def read_system(path: str) -> Packed:
    file = read_model(path, [Kind.SYSTEM])
    try:
        models = [
            ModelFile(
                step["kind"],
                Lineage.from_json(step["lineage"], path),
                [Lineage.from_json(each, path) for each in step["inputs"]],
                Seen(),
                {
                    name.partition(".")[2]: a
                    for name, a in file.arrays.items()
                    if name.startswith(f"{at}.")
                },
                name=path,
            ).checked()
            for at, step in enumerate(map(json.loads, file.texts["steps"]))
        ]
        parts, result = Parts.of(models), dict(json.loads(file.texts["result"][0]))
        if result:
            result |= {
                "count": int(result["count"]),
                "uar": float(result["uar"]),
                "protocol": str(result["protocol"]),
            }
    except (KeyError, ValueError, TypeError, IndexError, OverflowError, RecursionError):
        raise hdf5.damaged(path) from None
    least_fits = file.array("least_fits", len(parts.ubms)).tolist()
    return Packed(parts, dict(zip(parts.ubms, least_fits, strict=True)), result)
