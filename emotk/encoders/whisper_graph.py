"""Whisper's encoder (Radford et al. 2022) as an ONNX graph, built from the publisher's weights.

Unlike the publisher's, it takes any number of frames up to 30 s, and gives every layer's output.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from emotk.arrays import Floats
from emotk.encoders.checkpoint import Checkpoint

VERSION = 1
"""Part of a cached graph's name. Raise it whenever this file changes what it builds."""
GRAPH_FILE, _WEIGHTS_FILE = "graph.onnx", "weights.bin"
INPUT = "log_mel"
POSITIONS = 1500

_INT8_PEAK = 64
"""AVX2 adds two products in 16 bits, which saturate. 2 × 255 × 64 is the most that fits."""
_OUTLIER_GAIN = 2.0
_FUSED = "com.microsoft"
_FUSED_OPERATORS = ("DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention")
_PAGE = 4096


@dataclass(frozen=True)
class Sizes:
    mel_bins: int
    width: int
    heads: int
    hidden: int

    @staticmethod
    def of(checkpoint: Checkpoint) -> "Sizes":
        names = ("num_mel_bins", "d_model", "encoder_attention_heads", "encoder_ffn_dim")
        sizes = Sizes(*map(checkpoint.size, names))
        if sizes.width % sizes.heads:
            raise checkpoint.load_error("its d_model is no multiple of its attention heads")
        if checkpoint.config.get("activation_function", "gelu") != "gelu":
            raise checkpoint.load_error("its activation is not GELU")
        return sizes

    def stem_shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            **_with_bias("conv1", self.width, self.mel_bins, 3),
            **_with_bias("conv2", self.width, self.width, 3),
            "embed_positions.weight": (POSITIONS, self.width),
        }

    def layer_shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            "self_attn.k_proj.weight": (self.width, self.width),
            **_with_bias("self_attn.v_proj", self.width, self.width),
            **_with_bias("self_attn.q_proj", self.width, self.width),
            **_with_bias("self_attn.out_proj", self.width, self.width),
            **_with_bias("self_attn_layer_norm", self.width),
            **_with_bias("fc1", self.hidden, self.width),
            **_with_bias("fc2", self.width, self.hidden),
            **_with_bias("final_layer_norm", self.width),
        }


def _with_bias(name: str, *shape: int) -> dict[str, tuple[int, ...]]:
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _read(
    checkpoint: Checkpoint, prefix: str, shapes: Mapping[str, tuple[int, ...]]
) -> dict[str, Floats]:
    return {name: checkpoint.tensor(f"encoder.{prefix}{name}", shapes[name]) for name in shapes}


def parameters(checkpoint: Checkpoint, depth: int) -> Iterator[Floats]:
    """The weights up to a layer, in the order of transformers, which a folder's digest follows."""
    sizes = Sizes.of(checkpoint)
    yield from _read(checkpoint, "", sizes.stem_shapes()).values()
    for layer in range(depth):
        yield from _read(checkpoint, f"layers.{layer}.", sizes.layer_shapes()).values()
    yield from _read(checkpoint, "", _with_bias("layer_norm", sizes.width)).values()


class _Graph:
    """A graph under construction. Weights go straight to a file, so memory holds one layer."""

    def __init__(self, weights_file: BinaryIO) -> None:
        import onnx

        self._onnx, self._weights_file = onnx, weights_file
        self._graph = onnx.GraphProto(name="whisper")

    def _constant(self, array: np.ndarray[Any, Any]) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        tensor = self._onnx.numpy_helper.from_array(array, name)
        if array.nbytes >= _PAGE:
            offset = self._weights_file.seek(-self._weights_file.tell() % _PAGE, 1)
            length = self._weights_file.write(tensor.raw_data)
            self._onnx.external_data_helper.set_external_data(tensor, _WEIGHTS_FILE, offset, length)
            tensor.ClearField("raw_data")
        self._graph.initializer.append(tensor)
        return name

    def nodes(self, operator: str, *inputs: Any, count: int, **attributes: Any) -> list[str]:
        """Add an operator with several outputs. Inputs are names, or arrays of constants."""
        names = [e if isinstance(e, str) else self._constant(np.asarray(e)) for e in inputs]
        outputs = [f"{operator}_{len(self._graph.node)}_{each}" for each in range(count)]
        domain = _FUSED if operator in _FUSED_OPERATORS else ""
        self._graph.node.append(
            self._onnx.helper.make_node(operator, names, outputs, domain=domain, **attributes)
        )
        return outputs

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.nodes(operator, *inputs, count=1, **attributes)[0]

    def serialised(self, sizes: Sizes, layers: list[str]) -> bytes:
        helper, real = self._onnx.helper, self._onnx.TensorProto.FLOAT
        declare = helper.make_tensor_value_info
        self._graph.input.append(declare(INPUT, real, [1, "frames", sizes.mel_bins]))
        for number, states in enumerate(layers, 1):
            name = f"layer_{number}"
            self._graph.node.append(helper.make_node("Identity", [states], [name]))
            self._graph.output.append(declare(name, real, [1, None, sizes.width]))
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(self._graph, ir_version=8, opset_imports=versions)
        return model.SerializeToString()


def _linear(graph: _Graph, x: str, weight: Floats, bias: Floats, is_int8: bool) -> str:
    """x Wᵀ + b. int8 is dynamic quantisation: W is scaled per output channel, x per tensor."""
    if not is_int8:
        return graph("Add", graph("MatMul", x, weight.T), bias)
    peaks = np.abs(weight).max(axis=1)
    scales = np.where(peaks > 0, peaks, 1) / _INT8_PEAK
    rounded = np.rint(weight / scales[:, None]).astype(np.int8)
    return graph("DynamicQuantizeMatMul", x, rounded.T, scales, "", bias)


def _convolution(
    graph: _Graph, x: str, weight: Floats, bias: Floats, stride: int, is_int8: bool
) -> str:
    """Conv1d of kernel size 3, then GELU. It is a matrix product (im2col), so it can use int8."""
    padded = graph("Pad", x, [0, 1, 0, 0, 1, 0])
    taps = [
        graph("Slice", padded, [start], [end], [1], [stride])
        for start, end in enumerate((-2, -1, np.iinfo(np.int64).max))
    ]
    matrix = weight.transpose(0, 2, 1).reshape(len(weight), -1)
    return graph("Gelu", _linear(graph, graph("Concat", *taps, axis=2), matrix, bias, is_int8))


def _stem(graph: _Graph, weights: Mapping[str, Floats], is_int8: bool) -> str:
    x = _convolution(graph, INPUT, weights["conv1.weight"], weights["conv1.bias"], 1, False)
    x = _convolution(graph, x, weights["conv2.weight"], weights["conv2.bias"], 2, is_int8)
    length = graph("Shape", x, start=1, end=2)
    return graph("Add", x, graph("Slice", weights["embed_positions.weight"], [0], length))


def _layer_norm(graph: _Graph, x: str, weights: Mapping[str, Floats], name: str) -> str:
    gain, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return graph("LayerNormalization", x, gain, bias, epsilon=1e-5)


def _attention(
    graph: _Graph, x: str, weights: Mapping[str, Floats], heads: int, is_int8: bool
) -> str:
    normalised = _layer_norm(graph, x, weights, "self_attn_layer_norm")
    matrix = np.vstack([weights[f"self_attn.{each}_proj.weight"] for each in "qkv"])
    query_bias, value_bias = (weights[f"self_attn.{each}_proj.bias"] for each in "qv")
    bias = np.hstack([query_bias, np.zeros_like(query_bias), value_bias])
    parts = graph.nodes("Split", _linear(graph, normalised, matrix, bias, is_int8), count=3, axis=2)
    mixed = graph("MultiHeadAttention", *parts, num_heads=heads)
    matrix, bias = weights["self_attn.out_proj.weight"], weights["self_attn.out_proj.bias"]
    return graph("Add", x, _linear(graph, mixed, matrix, bias, is_int8))


def _feed_forward(graph: _Graph, x: str, weights: Mapping[str, Floats], is_int8: bool) -> str:
    """The MLP block. A few outlier neurons have activations ten times the rest, too wide for int8.

    They are found by the norms of their input weights, and computed separately in float32.
    """
    normalised = _layer_norm(graph, x, weights, "final_layer_norm")
    up, up_bias, down = weights["fc1.weight"], weights["fc1.bias"], weights["fc2.weight"]
    gains = np.linalg.norm(up * weights["final_layer_norm.weight"].astype(np.float64), axis=1)
    is_outlier = (gains > _OUTLIER_GAIN * np.median(gains)) & is_int8
    bias = weights["fc2.bias"]
    for chosen, int8 in ((~is_outlier, is_int8), (is_outlier, False)):
        if chosen.any():
            hidden = graph("Gelu", _linear(graph, normalised, up[chosen], up_bias[chosen], int8))
            x = graph("Add", x, _linear(graph, hidden, down[:, chosen], bias, int8))
            bias = np.zeros_like(bias)
    return x


def write_graph(checkpoint: Checkpoint, depth: int, precision: str, folder: Path) -> None:
    """Write the first `depth` layers into an empty folder."""
    from tqdm import trange

    sizes, is_int8 = Sizes.of(checkpoint), precision == "int8"
    with (folder / _WEIGHTS_FILE).open("wb") as weights_file:
        graph = _Graph(weights_file)
        x, layers = _stem(graph, _read(checkpoint, "", sizes.stem_shapes()), is_int8), []
        for layer in trange(depth, unit="layer", leave=False, disable=None):
            weights = _read(checkpoint, f"layers.{layer}.", sizes.layer_shapes())
            x = _attention(graph, x, weights, sizes.heads, is_int8)
            x = _feed_forward(graph, x, weights, is_int8)
            layers.append(x)
    (folder / GRAPH_FILE).write_bytes(graph.serialised(sizes, layers))
