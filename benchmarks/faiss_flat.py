"""A script for faiss's own environment: search a flat index, then drop the neighbours that came too late."""

import json
import sys
import time

import faiss
import numpy as np

vectors, window, wanted = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
figures = {}
for fetched in (wanted, 10 * wanted):
    times = []
    for _ in range(2):
        started = time.perf_counter()
        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(vectors)
        _, places = index.search(vectors, fetched)
        usable = places <= np.arange(len(vectors))[:, None] - window
        times.append(time.perf_counter() - started)
    figures[f"top_{fetched}"] = {"seconds": min(times), "complete": float((usable.sum(1) >= wanted).mean())}
print(json.dumps(figures))
