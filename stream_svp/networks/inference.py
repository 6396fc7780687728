"""Run a TensorFlow Lite network."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from stream_svp.numeric import Floats


class Network:
    """Any thread may run it. One interpreter serves them all, unless two run it at once."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._idle = [_Runner(self._content)]

    def run(self, image: NDArray[np.generic]) -> list[Floats]:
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

    def run(self, image: NDArray[np.generic]) -> list[Floats]:
        self._interpreter.set_tensor(self._input, image[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(output)[0] for output in self._outputs]
