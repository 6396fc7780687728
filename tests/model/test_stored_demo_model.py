"""Files that releases wrote keep opening. Add one for each new format; never replace one."""

import pytest

from stream_svp import Model
from support import FORMATS, actions_in, frames_of, parse_all


@pytest.mark.parametrize("path", sorted(FORMATS.glob("model-*.svp")), ids=lambda path: path.name)
def test_a_stored_model_still_finds_its_actions(path, pictures):
    """It was trained on the demo's scene, so this also notices features that change meaning."""
    actions = actions_in(parse_all(Model.load(path), frames_of(pictures)))
    assert [action.label for action in actions] == ["walk", "fall"]
