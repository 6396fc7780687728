"""Each edit of svp.toml keeps its comments, is checked, and leaves nothing behind."""

import shutil
import tomllib
from itertools import pairwise

import pytest

from stream_svp.errors import InputError
from support import FORMAT_1
from svp_trainer.studio.api import Api
from svp_trainer.studio.project import Project

BOX, ALL = [0.1, 0.2, 0.5, 0.6], [0, 0, 1, 1]
DOOR = '[cameras.door]\nsource = "rtsp://c/1"\nmodel = "people"\n'
HOUSE = f"""# My house
{DOOR}#doze = false

# Rings at night
[cameras.door.alarms.up]
when = "walk"

# Rings by day
[cameras.door.alarms.still]
without = "motion"
for = "6h"

# --- Outside ---

# The yard
[cameras.yard]  # by the bins
source = "rtsp://c/2"
model = "people"

# The shed
[cameras.shed]
source = "rtsp://c/3"
model = "people"
"""


class Folder:
    def __init__(self, root):
        self.root, self.file, self._calls = root, root / "svp.toml", Api(Project(root)).calls

    def __call__(self, call, /, **arguments):
        return self._calls[call](**arguments)

    def alarm(self, name, after):
        before = self("cameras")[0]["alarms"].get(name)
        self("camera/alarm", camera="door", name=name, before=before, after=after)

    def draw(self, kind, name, shape):
        self("camera/shape", camera="door", kind=kind, name=name, before=None, after=shape)

    @property
    def door(self):
        return tomllib.loads(self.file.read_text())["cameras"]["door"]

    @property
    def secrets(self):
        return sorted(path.read_text() for path in self.root.glob("secrets/*"))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_a_table_takes_only_its_own_comment_with_it(folder):
    folder.file.write_text(HOUSE)
    folder.alarm("up", None)
    left = HOUSE.replace('# Rings at night\n[cameras.door.alarms.up]\nwhen = "walk"\n\n', "")
    assert folder.file.read_text() == left

    folder("camera/remove", name="yard")
    yard = left[left.index("# The yard") : left.index("# The shed")]
    assert folder.file.read_text() == left.replace(yard, "")

    folder("camera/remove", name="door")
    assert folder.file.read_text() == "# My house\n\n# --- Outside ---\n\n" + left.split("\n\n")[-1]


def test_what_is_added_never_parts_a_comment_from_its_table(folder):
    folder.file.write_text(HOUSE)
    folder.draw("masks", "", BOX)
    folder.draw("zones", "sofa", [0.6, 0.6, 1, 1])
    folder.alarm("up", {"when": "walk", "for": 5})
    folder("camera/turn", camera="yard", before=0, by=180)
    folder("recipient/add", name="Ann", url="json://phone/topic")

    written, lines = folder.file.read_text(), HOUSE.splitlines()
    for above, line in pairwise(lines):
        assert not line.startswith("[") or f"{above}\n{line}\n" in written
    assert f"{DOOR}#doze = false\n" in written


@pytest.mark.parametrize("model", ["people", "scene.svp"])
@pytest.mark.parametrize("name", ["mine", "camera_down"])
def test_an_alarm_that_is_added_and_deleted_leaves_nothing(folder, model, name):
    shutil.copy(FORMAT_1 / "scene.svp", folder.root)
    folder.file.write_text(text := DOOR.replace("people", model))
    usual = folder("cameras")[0]["alarms"].get(name)
    folder.alarm(name, {"without": "video", "for": "1m"})
    folder.alarm(name, None)
    if usual:
        assert folder.door["alarms"] == {name: False}
        folder.alarm(name, usual)
    assert folder.file.read_text().strip() == text.strip()


@pytest.mark.parametrize("fault", ["", 'password = { env = "ONLY_THE_DAEMON_HAS_IT" }\n'])
def test_a_mask_over_an_alarms_zone_is_refused_whatever_else_is_wrong(folder, fault):
    alarm = 'alarms.there = { when = "person", inside = "sofa" }\n'
    folder.file.write_text(f"{DOOR}{fault}zones.sofa = {BOX}\n{alarm}")
    with pytest.raises(InputError, match=r"“there” could then never ring: .* masked"):
        folder.draw("masks", "", [0, 0.1, 0.6, 0.7])
    folder.draw("masks", "", [0.8, 0.8, 1, 1])
    assert len(folder.door["masks"]) == 1


def test_two_faults_can_be_mended_one_at_a_time(folder):
    folder.file.write_text(f'{DOOR}alarms.a.when = "juggle"\nalarms.b.hours = 3\n')
    folder.alarm("a", None)
    folder.alarm("b", None)
    assert folder("cameras")[0]["problem"] is None


def test_a_camera_that_something_else_names_is_not_removed(folder):
    folder.file.write_text(f'{HOUSE}[notify.Ann]\nurl = "json://phone"\ncameras = ["yard"]\n')
    with pytest.raises(InputError, match="there is no 'yard'"):
        folder("camera/remove", name="yard")


@pytest.mark.parametrize(
    ("alarm", "words"),
    [
        ({"when": "walk", "hours": "at night"}, "Hours: write two different times"),
        ({"when": "walk", "for": "a while"}, "For: write seconds"),
        ({"when": "walk", "times": 1, "period": 9}, "Only after this many times: this must be"),
        ({"when": "fall", "for": "30s"}, "a fall is over in a second or two"),
    ],
)
def test_a_refusal_names_the_pages_field(folder, alarm, words):
    folder.file.write_text(DOOR)
    with pytest.raises(InputError, match=f"^{words}"):
        folder.alarm("mine", alarm)


def test_a_blank_name_and_a_bed_that_hides_the_floor_are_put_plainly(folder):
    folder.file.write_text(DOOR)
    with pytest.raises(InputError, match=r"^give it a name"):
        folder.draw("zones", " ", BOX)
    folder.draw("zones", "bed", ALL)
    assert "nothing rings for someone on the floor" in folder("cameras")[0]["problem"]


def test_a_password_is_changed_alone_and_no_secret_outlives_its_use(folder):
    folder.file.write_text(DOOR.replace("//", "//jo:first@"))
    (folder.root / "secrets").mkdir()
    (folder.root / "secrets/mine-abcdef").write_text("another file's")
    for password in ("second", "third"):
        folder("camera/password", name="door", password=password)
        assert folder.secrets == ["another file's", password]
    assert (folder.door["source"], folder.door["user"]) == ("rtsp://c/1", "jo")

    folder.alarm("fallen", None)
    with pytest.raises(InputError, match=r"^Ann would then never be told"):
        folder("recipient/add", name="Ann", url="json://phone/topic")
    folder("camera/remove", name="door")
    assert folder.secrets == ["another file's"]


def test_what_is_drawn_turns_with_the_picture(folder):
    text = f"{DOOR}aspect = 2\nmasks = [[[0, 0], [0.2, 0], [0, 0.1]]]\nzones.sofa = {BOX}\n"
    folder.file.write_text(text)
    folder("walk/save", camera="door", places=[{"x": 0.5, "y": 0.5, "outcome": "seen"}])
    assert list(folder("walks")) == ["door"]
    folder("camera/turn", camera="door", before=0, by=90)
    assert (folder.door["rotate"], folder.door["aspect"]) == (90, 0.5)
    assert folder.door["zones"]["sofa"] == [0.4, 0.1, 0.8, 0.5]
    assert folder.door["masks"] == [[[1, 0], [1, 0.2], [0.9, 0]]]
    assert folder("walks") == {}

    folder("camera/turn", camera="door", before=90, by=270)
    assert folder.door == tomllib.loads(text)["cameras"]["door"]
