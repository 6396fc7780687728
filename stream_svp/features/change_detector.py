"""Tell whether an empty view has changed, from pictures that are seconds apart."""

from stream_svp.features.people import foreground
from stream_svp.features.people.following import LEAST_BLOB
from stream_svp.features.scene import HEIGHT, WIDTH
from stream_svp.features.scene.change import Change
from stream_svp.features.scene.patches import changed_cells
from stream_svp.features.view import View
from stream_svp.frames import Frame


class ChangeDetector:
    """It errs toward waking, which costs only a little decoding."""

    def __init__(self, view: View, first: Frame, follows_actors: bool) -> None:
        self._view = view
        picture = view.of(first).grey(WIDTH, HEIGHT)
        self._change = Change(picture, view.visible(WIDTH, HEIGHT))
        self._foreground = None
        if follows_actors:  # in a dark or flat picture, their tracker sees fainter changes
            visible = view.visible(foreground.WIDTH, foreground.HEIGHT)
            self._foreground = foreground.Foreground(picture, visible)

    def notices(self, frame: Frame) -> bool:
        """Whether it differs from the frame before."""
        picture = self._view.of(frame).grey(WIDTH, HEIGHT)
        if scene := self._foreground:
            scene.push(picture)
            if scene.relit or scene.moved.sum() >= LEAST_BLOB / 2:
                return True
            scene.learn()
        is_cut = self._change.push(picture)
        return is_cut or bool(changed_cells(self._change, picture, least=1).any())
