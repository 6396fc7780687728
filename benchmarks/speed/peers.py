"""Run in the peers' own environment: time each way that they have of finding the best score."""

import json
import statistics
import sys
import time

import flash_semicrf
import numpy as np
import torch
import torch_struct
from flash_semicrf.semirings import MaxSemiring

torch.set_num_threads(1)
arrays = np.load(sys.argv[1])
sums, by_length, moves = (torch.tensor(arrays[key]) for key in ("sums", "by_length", "moves"))
ticks, longest = len(sums) - 1, len(by_length)

# By start, length from 1, unit and the unit before.
ends = (torch.arange(ticks)[:, None] + torch.arange(1, longest + 1)).clamp(max=ticks)
edges = ((sums[ends] - sums[:-1, None] + by_length)[..., None] + moves.T)[None].float()
from_zero = torch.nn.functional.pad(edges, (0, 0, 0, 0, 1, 0), value=-1e9)
flash = flash_semicrf.SemiMarkov(MaxSemiring)

ways = {
    "flash-semicrf (streaming)": lambda: flash_semicrf.semi_crf_streaming_forward(
        sums[None], moves, by_length, torch.tensor([ticks]), longest, "max", use_triton=False
    ),
    "flash-semicrf (scan)": lambda: flash._dp_scan_streaming(edges)[0],
    "flash-semicrf (vectorised)": lambda: flash._dp_standard_vectorized(edges)[0],
}
if longest * len(moves) < 100:
    ways["torch-struct"] = lambda: torch_struct.SemiMarkov(torch_struct.MaxSemiring).sum(from_zero)

results = {}
for name, way in ways.items():
    times = []
    for _ in range(3):
        began = time.process_time()
        with torch.no_grad():
            optimum = float(way())
        times.append(time.process_time() - began)
    results[name] = {"seconds": statistics.median(times), "optimum": optimum}
print(json.dumps(results))
