"""What happens to the picture of an empty room. Each maps (room, seconds, random) to a picture."""

import av
import cv2
import numpy as np

FPS = 12
SECONDS = 24


def lights_switched(room, time, random):
    """A lamp at one side, so that the change is not even."""
    lamp = np.linspace(0.15, 0.5, room.shape[1])
    return room * lamp if 6 < time < 15 else room


def night_vision(room, time, random):
    """Dusk, a flash as the filter moves, then a noisy spotlight that changes every shade."""
    if time < 8:
        return room * (1 - time / 10)
    y, x = np.ogrid[-1 : 1 : room.shape[0] * 1j, -1 : 1 : room.shape[1] * 1j]
    infrared = np.interp(room, [0, 80, 150, 255], [20, 170, 110, 220]) * np.exp(-x * x - y * y)
    return infrared * (1 + np.exp(4 * (8 - time))) + random.normal(0, 8, room.shape)


def exposure_drift(room, time, random):
    return 255 * (room / 255) ** (1 + 0.3 * np.sin(time / 2)) * (1 + 0.3 * np.sin(time / 3))


def sensor_noise(room, time, random):
    return room * 0.4 + random.normal(0, 5 if time < 10 else 20, room.shape)


def keyframe_pulsing(room, time, random):
    """Sharp on each keyframe, and softer until the next."""
    return cv2.GaussianBlur(room, (0, 0), 0.3 + time % 2) + random.normal(0, 6, room.shape)


def frozen_picture(room, time, random):
    if 5 < time < 18:
        return room
    return room * (1 + time / 100) + random.normal(0, 4, room.shape)


def start_up(room, time, random):
    """Black, then the exposure overshoots and the lens finds its focus."""
    gain = 0 if time < 0.4 else 1 - np.exp(1 - 2 * time) * np.cos(5 * time)
    return cv2.GaussianBlur(room, (0, 0), 0.3 + 6 * np.exp(-2 * time)) * gain


ALL = [
    lights_switched,
    night_vision,
    exposure_drift,
    sensor_noise,
    keyframe_pulsing,
    frozen_picture,
    start_up,
]


def film(path, room, disturbance):
    random, room = np.random.default_rng(0), room.astype(float)
    with av.open(path, "w") as container:
        options = {"crf": "30", "g": str(2 * FPS), "preset": "veryfast"}
        stream = container.add_stream("libx264", FPS, options, height=len(room), width=len(room.T))
        for number in range(FPS * SECONDS):
            picture = np.clip(disturbance(room, number / FPS, random), 0, 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        container.mux(stream.encode())
    return path
