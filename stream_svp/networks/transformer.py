"""Build the picture side of SigLIP (Zhai et al., 2023) for LiteRT, from its maker's weights.

It is a ViT-B/16 with an attention-pooling head. The weights are rounded to 8 bits, and LiteRT
rounds each layer's input as it runs, so nothing has to be measured beforehand.

What this gives is cached. After a change to it, raise the `revision` in the catalogue.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.schema_py_generated import BuiltinOperator as Kind

from stream_svp.networks.graph import Graph
from stream_svp.numeric import Floats

_SIDE, _PATCH = 224, 16  # pixels
_LAYERS, _HEADS = 12, 12
_EPSILON = 1e-6


def vision_transformer(weights: Mapping[str, Floats]) -> bytes:
    """It takes RGB from -1 to 1. It gives the picture's embedding, and then each patch's."""
    builder = _Builder(weights)
    rows = builder.patches()
    for layer in range(_LAYERS):
        rows = builder.block(rows, f"encoder.layers.{layer}")
    return builder.graph.packed([builder.pooled(builder.normalised(rows, "post_layernorm"))])


class _Builder:
    """Each method adds operators, and returns their last tensor. Names are the maker's."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights
        self.graph = Graph.of_input((1, _SIDE, _SIDE, 3))

    def patches(self) -> int:
        count, name = _SIDE // _PATCH, "embeddings.patch_embedding"
        grid = self._reshaped(self.graph.input, (count, _PATCH, count, 3 * _PATCH))
        rows = self._reshaped(self._swapped(grid, (0, 2, 1, 3)), (count**2, 3 * _PATCH**2))
        kernel, bias = self._layer(name)
        rows = self._dense(rows, kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1), bias)
        return self._with(Kind.ADD, rows, self._weights["embeddings.position_embedding.weight"])

    def block(self, rows: int, name: str) -> int:
        inputs = self.normalised(rows, f"{name}.layer_norm1")
        parts = (self._dense(inputs, *self._layer(f"{name}.self_attn.{x}_proj")) for x in "qkv")
        attended = self._dense(self._attention(*parts), *self._layer(f"{name}.self_attn.out_proj"))
        return self._perceptron(self._with(Kind.ADD, rows, attended), name, "layer_norm2")

    def pooled(self, rows: int) -> int:
        """A patch's embedding is what the head would give if it attended to that patch alone."""
        kernels, biases = (
            np.split(self._weights[f"head.attention.in_proj_{part}"], 3)
            for part in ("weight", "bias")
        )
        query = self.graph.add_constant(self._weights["head.probe"][0] @ kernels[0].T + biases[0])
        keys, values = (self._dense(rows, kernels[part], biases[part]) for part in (1, 2))
        count, width = self.graph.shape(rows)
        parts, options = (
            [self._attention(query, keys, values), values],
            schema.ConcatenationOptionsT(),
        )
        rows = self._add(Kind.CONCATENATION, parts, (1 + count, width), options)
        rows = self._dense(rows, *self._layer("head.attention.out_proj"))
        return self._reshaped(self._perceptron(rows, "head", "layernorm"), (1, 1 + count, width))

    def normalised(self, rows: int, name: str) -> int:
        gain, bias = self._layer(name)
        centred = self._with(Kind.SUB, rows, self._mean(rows))
        variance = self._mean(self._with(Kind.MUL, centred, centred))
        variance = self._with(Kind.ADD, variance, np.array([_EPSILON], np.float32))
        unit = self._with(Kind.MUL, centred, self._add(Kind.RSQRT, [variance]))
        return self._with(Kind.ADD, self._with(Kind.MUL, unit, gain), bias)

    def _perceptron(self, rows: int, name: str, norm: str) -> int:
        hidden = self.normalised(rows, f"{name}.{norm}")
        hidden = self._dense(hidden, *self._layer(f"{name}.mlp.fc1"))
        hidden = self._add(Kind.GELU, [hidden], options=schema.GeluOptionsT(approximate=True))
        return self._with(Kind.ADD, rows, self._dense(hidden, *self._layer(f"{name}.mlp.fc2")))

    def _attention(self, *queries_keys_values: int) -> int:
        count, width = self.graph.shape(queries_keys_values[0])
        queries, keys, values = (
            self._swapped(
                self._reshaped(part, (self.graph.shape(part)[0], _HEADS, width // _HEADS))
            )
            for part in queries_keys_values
        )
        queries = self._with(Kind.MUL, queries, np.array([(width / _HEADS) ** -0.5], np.float32))
        shape = (_HEADS, count, self.graph.shape(keys)[1])
        scores = self._add(
            Kind.BATCH_MATMUL, [queries, keys], shape, schema.BatchMatMulOptionsT(adjY=True)
        )
        shares = self._add(Kind.SOFTMAX, [scores], options=schema.SoftmaxOptionsT(beta=1.0))
        mixed = self._add(
            Kind.BATCH_MATMUL,
            [shares, values],
            self.graph.shape(queries),
            schema.BatchMatMulOptionsT(),
        )
        return self._reshaped(self._swapped(mixed), (count, width))

    def _dense(self, rows: int, kernel: Floats, bias: Floats) -> int:
        steps = np.abs(kernel).max(axis=1) / 127 + 1e-12
        rounded = self.graph.add_constant(np.rint(kernel / steps[:, None]).astype(np.int8))
        self.graph.set_scale(rounded, steps)
        inputs = [rows, rounded, self.graph.add_constant(bias)]
        shape = (self.graph.shape(rows)[0], len(kernel))
        options = schema.FullyConnectedOptionsT(asymmetricQuantizeInputs=True)
        return self._add(Kind.FULLY_CONNECTED, inputs, shape, options)

    def _layer(self, name: str) -> tuple[Floats, Floats]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _mean(self, rows: int) -> int:
        shape, options = (self.graph.shape(rows)[0], 1), schema.ReducerOptionsT(keepDims=True)
        return self._add(Kind.MEAN, [rows, self._integers([1])], shape, options)

    def _with(self, kind: int, tensor: int, other: int | Floats) -> int:
        other = other if isinstance(other, int) else self.graph.add_constant(other)
        return self._add(kind, [tensor, other])

    def _reshaped(self, tensor: int, shape: Sequence[int]) -> int:
        return self._add(Kind.RESHAPE, [tensor, self._integers(shape)], shape)

    def _swapped(self, tensor: int, axes: Sequence[int] = (1, 0, 2)) -> int:
        shape = [self.graph.shape(tensor)[axis] for axis in axes]
        return self._add(Kind.TRANSPOSE, [tensor, self._integers(axes)], shape)

    def _integers(self, values: Sequence[int]) -> int:
        return self.graph.add_constant(np.array(values, np.int32))

    def _add(
        self, kind: int, inputs: list[int], shape: Sequence[int] = (), options: object = None
    ) -> int:
        """The output has the first input's shape, unless another is given."""
        output = self.graph.add_tensor(shape or self.graph.shape(inputs[0]))
        operator = self.graph.new_operator(kind, inputs, output)
        if options:
            name = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, name)
            operator.builtinOptions = options
        self.graph.operators.append(operator)
        return output
