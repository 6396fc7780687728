"""Tell whether an empty view has changed, from pictures that are seconds apart."""

from stream_svp.features.scene import HEIGHT, WIDTH
from stream_svp.features.scene.change import Change
from stream_svp.features.scene.patches import changed_cells
from stream_svp.features.view import View
from stream_svp.frames import Frame


class Sentry:
    """It errs toward waking, which costs only a little decoding."""

    def __init__(self, view: View, first: Frame) -> None:
        self._view = view
        self._change = Change(view.of(first).grey(WIDTH, HEIGHT), view.visible(WIDTH, HEIGHT))

    def notices(self, frame: Frame) -> bool:
        """Whether it differs from the frame before."""
        picture = self._view.of(frame).grey(WIDTH, HEIGHT)
        is_cut = self._change.push(picture)
        return is_cut or bool(changed_cells(self._change, picture, least=1).any())
