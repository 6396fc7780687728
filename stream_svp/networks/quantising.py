"""Run the convolutions of a pose network on 8-bit integers, which takes half the time.

LiteRT has one scale for a whole tensor, but the ranges of its channels differ a hundredfold. So
each channel gets a *step* of its own, the value of one integer, which is folded into the weights
on either side of it. The ranges are measured on drawn clutter, so no footage is needed.

What this gives is cached. After a change to it, raise each `revision` in the catalogue.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType, BuiltinOperator, OperatorT

from stream_svp.networks.graph import Graph
from stream_svp.networks.inference import Network
from stream_svp.numeric import Bytes, Floats

_CHANNEL_AXES = {BuiltinOperator.CONV_2D: 0, BuiltinOperator.DEPTHWISE_CONV_2D: 3}  # of weights
_KEEPING_STEPS = (BuiltinOperator.ADD, BuiltinOperator.PAD)
_PICTURES = 12
# Real pictures reach further than the drawn ones, most of all in channels that those hardly stir.
_RELU_MARGIN, _LINEAR_MARGIN, _LEAST_SHARE = 2.5, 1.2, 0.1
_RELU_TOP = 6


class _Channels(NamedTuple):
    peak: Floats
    mean: Floats


class _Coding(NamedTuple):
    steps: Floats
    zero: int
    scale: float = 1.0
    """As LiteRT is told it. Only sums need it, since their terms may differ in size."""


def quantised(content: bytes, outputs: Iterable[int], black: float) -> bytes:
    """With only these outputs. It takes grey levels less 128, in place of `black` to 1."""
    graph = Graph(content)
    wanted = [graph.outputs[number] for number in outputs]
    weights = graph.unpack_weights()
    layers = [op for op in graph.needed_for(wanted) if op.outputs[0] not in weights]
    layers = [op for op in layers if graph.kind(op) != BuiltinOperator.DENSIFY]
    kinds = (*_CHANNEL_AXES, *_KEEPING_STEPS)
    trunk = list(itertools.takewhile(lambda op: graph.kind(op) in kinds, layers))
    channels = _measured(graph, trunk, black)
    codings = _codings(graph, trunk, channels, black)

    integers = {}
    for tensor, coding in codings.items():
        integers[tensor] = graph.add_tensor(graph.shape(tensor), "int8")
        graph.set_scale(integers[tensor], coding.scale, coding.zero)
    for layer in trunk:
        if graph.kind(layer) in _CHANNEL_AXES:
            _round_weights(graph, layer, weights, codings, channels[layer.inputs[0]].mean)
        layer.inputs = [integers.get(tensor, tensor) for tensor in layer.inputs]
        layer.outputs = [integers[layer.outputs[0]]]

    # The small layers at the end stay in floating point.
    head = layers[len(trunk) :]
    for layer in head:
        layer.inputs = [graph.add_constant(weights[n]) if n in weights else n for n in layer.inputs]
    bridges = []
    for tensor, coding in codings.items():
        plain = graph.add_tensor(graph.shape(tensor))
        steps = graph.add_constant((coding.steps / coding.scale).astype(np.float32))
        bridges.append(graph.new_operator(BuiltinOperator.DEQUANTIZE, [integers[tensor]], plain))
        bridges.append(graph.new_operator(BuiltinOperator.MUL, [plain, steps], tensor))
    graph.input, graph.operators = integers[graph.input], trunk + bridges + head
    return graph.packed(wanted)


def _measured(graph: Graph, trunk: list[OperatorT], black: float) -> dict[int, _Channels]:
    tensors = [layer.outputs[0] for layer in trunk]
    network, seen = Network(graph.packed(tensors)), defaultdict(list)
    for picture in _clutter(graph.shape(graph.input)[1]):
        image = (black + picture * ((1 - black) / 255)).astype(np.float32)
        results = zip([graph.input, *tensors], [image, *network.run(image)], strict=True)
        for tensor, values in results:
            seen[tensor].append((np.abs(values).max(0).max(0), values.mean(0).mean(0)))
    return {
        tensor: _Channels(np.max(pairs, axis=0)[0] + 1e-6, np.mean(pairs, axis=0)[1])
        for tensor, pairs in seen.items()
    }


def _codings(
    graph: Graph, trunk: list[OperatorT], channels: dict[int, _Channels], black: float
) -> dict[int, _Coding]:
    groups = {tensor: {tensor} for tensor in channels}
    clipped = set()
    for layer in trunk:
        if graph.kind(layer) in _KEEPING_STEPS:
            joined = set().union(*(groups.get(n, ()) for n in (*layer.inputs, *layer.outputs)))
            groups.update(dict.fromkeys(joined, joined))
        elif layer.builtinOptions.fusedActivationFunction == ActivationFunctionType.RELU6:
            clipped.add(layer.outputs[0])

    codings = {}
    for tensor, group in groups.items():
        peak = np.max([channels[member].peak for member in group], axis=0)
        if graph.input in group:
            step = (1 - black) / 255
            codings[tensor] = _Coding(np.full_like(peak, step), 0 if black else -128)
        elif group & clipped:
            top = np.clip(_RELU_MARGIN * peak, _LEAST_SHARE * _RELU_TOP, _RELU_TOP)
            codings[tensor] = _Coding(top / 255, -128)
        else:
            scale = float((channels[tensor].peak / peak).max())
            top = _LINEAR_MARGIN * scale * np.maximum(peak, _LEAST_SHARE * peak.max())
            codings[tensor] = _Coding(top / 127, 0, scale)
    return codings


def _round_weights(
    graph: Graph,
    layer: OperatorT,
    weights: dict[int, Floats],
    codings: dict[int, _Coding],
    mean_input: Floats,
) -> None:
    source, kernel, bias = layer.inputs
    before, after = codings[source], codings[layer.outputs[0]]
    axis = _CHANNEL_AXES[graph.kind(layer)]
    others = tuple(other for other in range(4) if other != axis)
    exact = weights[kernel] * before.steps
    unit = np.abs(exact).max(others, keepdims=True) / 127 + 1e-8
    rounded = np.rint(exact / unit)
    # The bias makes up for what rounding loses on average.
    offsets = weights[bias] + ((exact - rounded * unit) * mean_input / before.steps).sum(others)
    kernel = graph.add_constant(rounded.astype(np.int8))
    bias = graph.add_constant(np.rint(offsets / unit.ravel()).clip(-2e9, 2e9).astype(np.int32))
    scales = unit.ravel() * after.scale / after.steps
    graph.set_scale(kernel, scales / before.scale, axis=axis)
    graph.set_scale(bias, scales)
    layer.inputs = [source, kernel, bias]
    layer.builtinOptions.fusedActivationFunction = ActivationFunctionType.NONE  # 8 bits clip it


def _clutter(side: int) -> Iterator[Bytes]:
    """Boxes in uneven light. Every other picture has black edges, like a crop at the border."""
    random = np.random.default_rng(0)
    for number in range(_PICTURES):
        boxes = np.full((side, side, 3), random.uniform(40, 220), np.uint8)
        for size in np.sort(side * random.random(random.integers(10, 120)) ** 4 + 3)[::-1]:
            x, y, thinness, turn = random.random(4).tolist()
            corners = cv2.boxPoints(((x * side, y * side), (size, size * thinness), 180 * turn))
            colour = random.uniform(0, 255) + random.normal(0, 20, 3)
            cv2.fillConvexPoly(boxes, corners.astype(np.int32), colour.tolist(), cv2.LINE_AA)
        light = cv2.resize(random.uniform(60, 255, (4, 4)), (side, side))[..., None]
        picture = 0.6 * boxes + 0.4 * light + random.normal(0, 3, light.shape)
        if number % 2:
            across, down = random.integers(1, side // 4, 2)
            picture[:, :across] = picture[-down:] = 0
        blurred = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.4, 1.5))
        yield blurred.clip(0, 255).astype(np.uint8)
