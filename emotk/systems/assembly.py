"""The graph of steps behind a model, read from the lineage of its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from emotk import steps
from emotk.errors import EmotkError, counted
from emotk.steps.inputs import in_order_of
from emotk.steps.step import Transform
from emotk.steps.ubm import identity_of, ubm_of
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import Kind, ModelFile
from emotk.tables.training_set import Seen

FRONT_END = "extract-feats"
TABLE = "table"
"""The kind of a node that emotk cannot compute, and so must be given."""


@dataclass(frozen=True)
class Node:
    """In a list of nodes, each comes after its sources, and the last gives the result."""

    file: ModelFile
    sources: tuple[int, ...] = ()


def table_node(lineage: Lineage, name: str) -> Node:
    return Node(ModelFile(TABLE, lineage, [], Seen(), {}, name=name))


class _Assembler:
    def __init__(self, ubms: Sequence[ModelFile]) -> None:
        self.nodes: list[Node] = []
        self._ubms = {identity_of(ubm_of(each)): each for each in ubms}

    def _saved_transform(self, lineage: Lineage, name: str) -> ModelFile | None:
        step = lineage.steps[-1]
        kind = steps.operator_class(step.command) if step.command in steps.REGISTRY else None
        if kind is None or not issubclass(kind, Transform):
            return None
        file = kind.saved_in(lineage, name)
        if ubm := self._ubms.get(str(step.settings.get("ubm"))):
            file = replace(file, arrays=ubm.arrays, seen=ubm.seen)
        return file if kind.is_complete(file) else None

    def _add_features(self, lineage: Lineage, name: str, taken: Sequence[int]) -> int:
        """Steps that several inputs share are run once."""
        for at, node in enumerate(self.nodes):
            if lineage.steps and node.file.lineage.steps == lineage.steps and at not in taken:
                return at
        if [step.command for step in lineage.steps] == [FRONT_END]:
            self.nodes.append(Node(ModelFile(FRONT_END, lineage, [], Seen(), {}, name=name)))
        elif file := lineage.steps and self._saved_transform(lineage, name):
            self.add(file)
        else:
            self.nodes.append(table_node(lineage, name))
        return len(self.nodes) - 1

    def add(self, file: ModelFile) -> int:
        """Add a step, after all that leads to it."""
        sources: list[int] = []
        for lineage in file.inputs:
            sources.append(self._add_features(lineage, file.name, sources))
        self.nodes.append(Node(file, tuple(sources)))
        return len(self.nodes) - 1


def assemble(models: Sequence[ModelFile], in_order: bool = False) -> list[Node]:
    """Wire up one model, or classifiers and their fuser. UBMs serve tables of format 1."""
    assembler = _Assembler([each for each in models if each.kind == Kind.UBM])
    fusers = [each for each in models if each.kind == Kind.FUSER]
    classifiers = [each for each in models if each.kind not in (Kind.UBM, Kind.FUSER)]
    if len(fusers + classifiers) == 1:
        assembler.add(*fusers, *classifiers)
        return assembler.nodes
    if len(fusers) != 1:
        raise EmotkError(
            f"the parts are {counted(len(classifiers), 'classifier')} and "
            f"{counted(len(fusers), 'fuser')}. Give one classifier, or several and the one "
            "fuser that `fuse --train` makes of their scores."
        )
    (fuser,) = fusers
    # The last step of each of the fuser's inputs is `score`, and has the options to score with.
    trained = [replace(each, steps=each.steps[:-1]) for each in fuser.inputs]
    ordered, sources = in_order_of(replace(fuser, inputs=trained), classifiers, in_order), []
    for classifier, scores in zip(ordered, fuser.inputs, strict=True):
        if classifier.lineage.classes != fuser.lineage.classes:
            raise EmotkError(f"{classifier.name} and {fuser.name} have different classes.")
        options = scores.steps[-1].settings if scores.steps else {}
        sources.append(assembler.add(replace(classifier, options=options)))
    return [*assembler.nodes, Node(fuser, tuple(sources))]


def require_audio_inputs(nodes: Sequence[Node]) -> None:
    """Refuse a graph that cannot run from audio alone, and say what it takes instead."""
    for node in nodes:
        for source in (nodes[at].file for at in node.sources if nodes[at].file.kind == TABLE):
            name, history = node.file.name, source.lineage.steps
            if node.file.kind == Kind.FUSER:
                raise EmotkError(f"{name} is a fuser. Join it to its classifiers with pack-model.")
            if steps.operator_class(node.file.kind).takes_text:
                raise EmotkError(f"{name} takes transcripts, not audio. Give them to score.")
            if history and history[-1].command in steps.REGISTRY:
                raise EmotkError(
                    f"{name} takes input from {history[-1].command} of an earlier emotk, which "
                    "kept too little to repeat it.\n"
                    "Give pack-model its UBM too, if it had one; or make the input and model again."
                )
            raise EmotkError(
                f"{name} takes features from another tool, which emotk cannot compute from audio.\n"
                "Make them with that tool, and give them to score."
            )
