from contextlib import closing

import pytest

from cameras import noise
from stream_svp.daemon.clip_folder import ClipFolder, Label
from stream_svp.settings.schema import ClipSettings
from stream_svp.video import Source
from stream_svp.video.stream import Stream
from svp_trainer.demo.scene import write_video


@pytest.mark.parametrize(
    "ending", [".xlsx", ".XLSX", ".ods", ".csv.xlsx", " corrected.xlsx", " (1).csv"]
)
def test_a_clip_whose_labels_were_saved_under_another_name_outlasts_the_quota(tmp_path, ending):
    source, clips = tmp_path / "source.mp4", tmp_path / "clips"
    write_video(source, noise(25))
    quota_mb = 2.9 * source.stat().st_size / 1e6
    folder = ClipFolder(ClipSettings(folder=clips, quota_mb=quota_mb), "door")
    with closing(Stream(Source(str(source)))) as stream:
        retime = stream.retimer()
        packets = [retime(packet, 0) for packet in stream.packets() if packet.size]
        for day in range(4):
            folder.add(1.8e9 + day * 86400, stream, packets, [Label(0, 1, "fall", "")])
            if day == 0:
                (first,) = clips.glob("*.mp4")
                (clips / f"{first.stem}{ending}").touch()

    assert first.exists()
    assert len(list(clips.glob("*.mp4"))) == 2
