"""A hue for each label, and a shade of it for each of its steps."""

import colorsys
from collections.abc import Sequence

from stream_svp.parsing.grammar import Unit

Colour = tuple[int, int, int]

BACKGROUND: Colour = (222, 226, 232)

# Okabe and Ito's, which stay apart for colour-blind eyes.
_HUES = ("d55e00", "0072b2", "009e73", "cc79a7", "e69f00", "56b4e9", "7a5cc6", "8c8c00")


class Palette:
    def __init__(self, labels: Sequence[str], keep_order: bool = False) -> None:
        """With `keep_order`, a label that is added at the end changes no other's colour."""
        ordered = labels if keep_order else sorted(labels)
        self._places = {label.casefold(): place for place, label in enumerate(ordered)}

    def of_label(self, label: str, lighter: float = 0) -> Colour:
        turn, place = divmod(self._places[label.casefold()], len(_HUES))
        hue, light, strength = colorsys.rgb_to_hls(*(v / 255 for v in bytes.fromhex(_HUES[place])))
        shade = colorsys.hls_to_rgb(hue + 0.047 * turn, light + (1 - light) * lighter, strength)
        red, green, blue = (round(255 * value) for value in shade)
        return red, green, blue

    def of_units(self, units: Sequence[Unit]) -> list[Colour]:
        """Steps darken as the action goes on."""
        colours = []
        for unit in units:
            steps = [other for other in units if other.label == unit.label]
            lighter = 0.55 * (len(steps) - 1 - steps.index(unit)) / max(len(steps) - 1, 2)
            colours.append(self.of_label(unit.label, lighter) if unit.label else BACKGROUND)
        return colours
