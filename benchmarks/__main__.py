"""`python -m benchmarks` runs every benchmark, each in a process of its own. `python -m benchmarks.NAME` runs one."""

import subprocess
import sys

NAMES = (
    "starter", "predict", "memory", "label_agreement", "label_fit", "label_speed", "evaluate", "review", "coseg",
    "cluster", "inference", "paper_steps",
)  # fmt: skip


def main() -> None:
    failed = []
    for name in NAMES:
        print(f"\n## {name}\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
