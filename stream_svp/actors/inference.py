"""Run a TensorFlow Lite network, computing no more of it than is read."""

from collections.abc import Sequence

import flatbuffers
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import ModelT

from stream_svp.numeric import Floats


class Network:
    """Any thread may run it. One interpreter serves them all, unless two run it at once."""

    def __init__(self, content: bytes, outputs: Sequence[int]) -> None:
        self._content = _pruned(content, outputs)
        self._idle = [_Runner(self._content)]

    def run(self, image: Floats) -> list[Floats]:
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = _Runner(self._content)
        results = runner.run(image)
        self._idle.append(runner)
        return results


class _Runner:
    def __init__(self, content: bytes) -> None:
        # With no threads of its own, it also works in a forked process.
        self._interpreter = Interpreter(model_content=content, num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def run(self, image: Floats) -> list[Floats]:
        self._interpreter.set_tensor(self._input, image[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(output)[0] for output in self._outputs]


def _pruned(content: bytes, outputs: Sequence[int]) -> bytes:
    """Without the layers that only other outputs need. For the points' network, that is half."""
    model = ModelT.InitFromPackedBuf(content, 0)
    (graph,) = model.subgraphs
    graph.outputs = [graph.outputs[number] for number in outputs]
    needed, kept = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            needed.update(operator.inputs)
            kept.append(operator)
    graph.operators = kept[::-1]
    builder = flatbuffers.Builder(len(content))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
