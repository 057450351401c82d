"""Training states on shared storage. Each file is named after its step and its hash, so a damaged one is known.

Ray Train's own index of checkpoints is rewritten in place, and a crash in that moment would spoil every resume.
"""

import hashlib
import re
import sys
from dataclasses import dataclass

import safetensors.torch

from ioid import storage
from ioid.training.loop import State

NAME = re.compile(r"step-\d{9}-[0-9a-f]{16}\.safetensors")


@dataclass(frozen=True)
class Checkpoints:
    folder: str

    def save(self, state: State) -> None:
        """The checkpoint before this one is kept too."""
        data, step = safetensors.torch.save(state), f"step-{int(state['step']):09}"
        storage.write_bytes(storage.join(self.folder, f"{step}-{_digest(data)}.safetensors"), data)
        for name in [name for name in self._names() if name < step][:-1]:
            storage.remove(storage.join(self.folder, name))

    def latest(self) -> State | None:
        for name in reversed(self._names()):
            data = storage.read_bytes(url := storage.join(self.folder, name))
            if _digest(data) in name:
                return safetensors.torch.load(data)
            print(f"{url} is damaged, and is not used", file=sys.stderr, flush=True)
            storage.remove(url)
        return None

    def _names(self) -> list[str]:
        return [name for name in storage.list_names(self.folder) if NAME.fullmatch(name)]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
