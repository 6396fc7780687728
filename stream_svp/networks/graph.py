"""Edit or build a TensorFlow Lite network. Tensors are named by their numbers."""

from collections.abc import Sequence
from typing import Any, Self

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_litert.schema_py_generated import BuiltinOperator, OperatorT, TensorType
from numpy.typing import ArrayLike, NDArray

_TYPES = {"float32": TensorType.FLOAT32, "int32": TensorType.INT32, "int8": TensorType.INT8}


class Graph:
    def __init__(self, content: bytes | schema.ModelT) -> None:
        if isinstance(content, bytes):
            content = schema.ModelT.InitFromPackedBuf(content, 0)
        self._model: Any = content
        (graph,) = self._model.subgraphs
        self._tensors = graph.tensors
        self.operators: list[OperatorT] = graph.operators
        (self.input,) = graph.inputs
        self.outputs = list(graph.outputs)

    @classmethod
    def of_input(cls, shape: Sequence[int]) -> Self:
        """One with nothing in it yet."""
        graph = schema.SubGraphT([schema.TensorT(shape=list(shape))], [0], [], [])
        return cls(schema.ModelT(3, [], [graph], buffers=[schema.BufferT()]))

    def kind(self, operator: OperatorT) -> int:
        return int(self._model.operatorCodes[operator.opcodeIndex].builtinCode)

    def shape(self, tensor: int) -> tuple[int, ...]:
        return tuple(self._tensors[tensor].shape)

    def unpack_weights(self) -> dict[int, NDArray[np.float32]]:
        """They are stored sparse or in 16 bits, behind operators that expand them."""
        unpacking = [op for op in self.operators if self.kind(op) == BuiltinOperator.DEQUANTIZE]
        tensors = [operator.outputs[0] for operator in unpacking]
        interpreter = Interpreter(
            model_content=self.packed(tensors),
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        interpreter.allocate_tensors()
        interpreter.invoke()
        values = [interpreter.get_tensor(out["index"]) for out in interpreter.get_output_details()]
        return dict(zip(tensors, values, strict=True))

    def add_tensor(self, shape: Sequence[int], dtype: str = "float32") -> int:
        self._tensors.append(schema.TensorT(shape=list(shape), type=_TYPES[dtype]))
        return len(self._tensors) - 1

    def add_constant(self, values: NDArray[np.generic]) -> int:
        tensor = self.add_tensor(values.shape, values.dtype.name)
        self._tensors[tensor].buffer = len(self._model.buffers)
        self._model.buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        return tensor

    def set_scale(self, tensor: int, scale: ArrayLike, zero: int = 0, axis: int = 0) -> None:
        """Of a tensor of integers: one for all of it, or one for each place along the axis."""
        scales = np.atleast_1d(scale).astype(np.float32)
        self._tensors[tensor].quantization = schema.QuantizationParametersT(
            scale=scales, zeroPoint=np.full(len(scales), zero), quantizedDimension=axis
        )

    def new_operator(self, kind: int, inputs: list[int], output: int) -> OperatorT:
        codes = self._model.operatorCodes
        codes.append(schema.OperatorCodeT(deprecatedBuiltinCode=min(kind, 127), builtinCode=kind))
        return OperatorT(opcodeIndex=len(codes) - 1, inputs=inputs, outputs=[output])

    def needed_for(self, outputs: Sequence[int]) -> list[OperatorT]:
        needed, kept = set(outputs), []
        for operator in reversed(self.operators):
            if needed.intersection(operator.outputs):
                needed.update(operator.inputs)
                kept.append(operator)
        return kept[::-1]

    def packed(self, outputs: Sequence[int]) -> bytes:
        """A network that gives these tensors, with nothing that they do not need."""
        operators = self.needed_for(outputs)
        used = {self.input}.union(*([*op.inputs, *op.outputs] for op in operators))
        tensors = [
            tensor if number in used else schema.TensorT(shape=[0])
            for number, tensor in enumerate(self._tensors)
        ]
        filled = {tensor.buffer for tensor in tensors}
        model = schema.ModelT(
            version=self._model.version,
            operatorCodes=self._model.operatorCodes,
            subgraphs=[schema.SubGraphT(tensors, [self.input], list(outputs), operators)],
            buffers=[
                buffer if number in filled else schema.BufferT()
                for number, buffer in enumerate(self._model.buffers)
            ],
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
