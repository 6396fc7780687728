"""Cut a video into files as a recorder does: at keyframes, and without encoding it again."""

import av


def cut(video, path, start=0, end=float("inf"), **options):
    """Write the part from the keyframe at `start` to the one at `end`, with its times from 0."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(video) as source, av.open(path, "w", options=options) as target:
        track, origin = target.add_stream_from_template(source.streams.video[0]), None
        for packet in filter(lambda packet: packet.size, source.demux(video=0)):
            if packet.is_keyframe:
                time = packet.pts * packet.time_base + 1e-3
                if time > end:
                    break
                origin = packet.pts if origin is None and time > start else origin
            if origin is not None:
                packet.pts, packet.dts = packet.pts - origin, packet.dts - origin
                packet.stream = track
                target.mux(packet)
    return path
