"""Joining separately trained models into one graph."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from emotk.errors import EmotkError, counted
from emotk.steps.inputs import in_order_of
from emotk.steps.training import digest_of
from emotk.steps.transforms.supervector import Supervector
from emotk.steps.ubm import digest_of_ubm
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import ModelKind
from emotk.tables.node import GIVEN, Node, rebuilt


def sharing_features(output: Node) -> Node:
    """The same graph, in which features that several steps take are computed once."""
    known: dict[Hashable, Node] = {}

    def shared(node: Node) -> Node:
        if node.kind == GIVEN or node.lineage.classes:
            return node
        made_by = str(node.lineage.operations[-1:]), digest_of(node.arrays.values())
        return known.setdefault((node.kind, *made_by, *node.inputs), node)

    return rebuilt(output, shared)


def _with_ubms(output: Node, ubms: Sequence[Node]) -> Node:
    """Supervectors of format 1 name their UBM by its digest, but do not hold it."""
    by_digest = {digest_of_ubm(each): each for each in ubms}

    def completed(node: Node) -> Node:
        is_incomplete = node.kind == GIVEN and node.lineage.operations
        if is_incomplete and (ubm := by_digest.get(node.lineage.operations[-1].digest)):
            return replace(ubm, kind=Supervector.kind, lineage=node.lineage, name=node.name)
        return node

    return rebuilt(output, completed)


def _trained_part(scores: Lineage) -> Lineage:
    """The history of a classifier, from that of its scores."""
    count = max((n for n, each in enumerate(scores.operations, 1) if each.is_learned), default=0)
    return replace(scores, operations=scores.operations[:count])


def _under_fuser(fuser: Node, classifiers: Sequence[Node], is_in_order: bool) -> Node:
    """Each classifier keeps the options with which the fuser's training scores were made."""
    wanted = [replace(each, lineage=_trained_part(each.lineage)) for each in fuser.inputs]
    ordered, inputs = in_order_of(replace(fuser, inputs=wanted), classifiers, is_in_order), []
    for classifier, scores, trained in zip(ordered, fuser.inputs, wanted, strict=True):
        if classifier.lineage.classes != fuser.lineage.classes:
            raise EmotkError(f"{classifier.name} and {fuser.name} have different classes.")
        applied = scores.lineage.operations[len(trained.lineage.operations) :]
        options = {name: value for each in applied for name, value in each.settings.items()}
        inputs.append(replace(classifier, options=options))
    return replace(fuser, inputs=inputs)


def assemble(parts: Sequence[Node], is_in_order: bool = False) -> Node:
    """Take one model, or classifiers and their fuser, and any UBMs that they lack."""
    ubms = [each for each in parts if each.kind == ModelKind.UBM]
    fusers = [each for each in parts if each.kind == ModelKind.FUSER]
    classifiers = [each for each in parts if each not in ubms + fusers]
    if len(fusers + classifiers) == 1:
        (output,) = fusers + classifiers
    elif len(fusers) == 1:
        output = _under_fuser(fusers[0], classifiers, is_in_order)
    else:
        raise EmotkError(
            f"the parts are {counted(len(classifiers), 'classifier')} and "
            f"{counted(len(fusers), 'fuser')}. Give one classifier, or several and the one "
            "fuser that `fuse --train` makes of their scores."
        )
    return sharing_features(_with_ubms(output, ubms))
