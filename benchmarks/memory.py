"""The memory of `ioid predict` over a long run."""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.photos import IOID, link_photos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=5000)
    count, readings = parser.parse_args().photos, []
    with tempfile.TemporaryDirectory() as folder:
        link_photos(Path(folder, "photos"), count)
        with subprocess.Popen([IOID, "predict", f"{folder}/photos", "--out", f"{folder}/out"]) as process:
            while process.poll() is None:
                readings.append(psutil.Process(process.pid).memory_info().rss)
                time.sleep(0.2)
        assert process.returncode == 0
    fifths = " | ".join(f"{part.max() / 1e9:.2f}" for part in np.array_split(readings, 5))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print("| Photos | GB in the first fifth of the run | Second | Third | Fourth | Last | Peak |")
    print(f"{'|---' * 7}|\n| {count:,} | {fifths} | {peak:.2f} |")


if __name__ == "__main__":
    main()
