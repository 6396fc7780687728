"""Made-up animals in a cage, and their points as DeepLabCut's CSV holds them."""

import csv

import numpy as np

RATE = 30
PARTS = ("nose", "left_ear", "right_ear", "back", "tail_base")
SHAPE = np.array([50, 30 + 12j, 30 - 12j, 0, -50])
PAIR = ("individual1", "individual2")


def bodies(centres, headings):
    """Complex points, by frame, animal and part."""
    return np.asarray(centres)[..., None] + np.exp(1j * np.asarray(headings))[..., None] * SHAPE


def as_xy(points):
    return np.stack([points.real, points.imag], axis=-1)


def session(seed, bouts=6):
    """Two animals circle the cage apart. Now and then either one sniffs the other's tail."""
    random = np.random.default_rng(seed)
    gaps, intervals = [], []
    for _ in range(bouts):
        gaps += [random.uniform(2, 3)] * int(random.uniform(2, 4) * RATE)
        start = len(gaps) / RATE
        gaps += [random.choice([0.55, 2 * np.pi - 0.55])] * int(random.uniform(1.5, 3) * RATE)
        intervals.append((start, len(gaps) / RATE))
    gaps = np.convolve(np.pad(gaps + [np.pi] * 2 * RATE, 3, "edge"), np.ones(7) / 7, "valid")
    ahead = np.cumsum(random.normal(0.01, 0.003, len(gaps))) + random.uniform(0, 7)
    angles = np.column_stack([ahead, ahead - gaps])
    points = bodies(400 + 300j + 200 * np.exp(1j * angles), angles + np.pi / 2)
    points += random.normal(0, 1, points.shape) + 1j * random.normal(0, 1, points.shape)
    points[random.random(points.shape) < 0.2] = complex(np.nan, np.nan)
    return points, intervals


def write_deeplabcut(path, points, animals=PAIR, parts=PARTS):
    columns = [
        ("DLC_resnet50", animal, part, coordinate)
        for animal in animals
        for part in parts
        for coordinate in ("x", "y", "likelihood")
    ]
    values = np.stack([points.real, points.imag, 0 * points.real + 0.9], axis=-1).round(2)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows(
            zip(("scorer", "individuals", "bodyparts", "coords"), *columns, strict=True)
        )
        for number, row in enumerate(values.reshape(len(points), -1).tolist()):
            writer.writerow([number, *("" if np.isnan(value) else value for value in row)])
    return path


def write_study(folder):
    """The files that docs/guides/research.md speaks of. pair4.csv has no labels."""
    folder.mkdir(exist_ok=True)
    rows = ["video,start,end,label"]
    for number in range(1, 5):
        points, intervals = session(number)
        write_deeplabcut(folder / f"pair{number}.csv", points)
        if number < 4:
            rows += [f"pair{number}.csv,{start:.2f},{end:.2f},sniff" for start, end in intervals]
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder
