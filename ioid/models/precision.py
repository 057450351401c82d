"""Which device computes, and where bfloat16 is used."""

import os

import torch

from ioid.errors import InputError


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """By default, CUDA if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError as error:
        raise InputError(f"device {name!r}: {error}") from None
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name!r}: this machine has {torch.cuda.device_count()} CUDA devices")
    return device


def compute_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it, unless IOID_PRECISION says otherwise. Emulating it is slow."""
    if chosen := os.environ.get("IOID_PRECISION"):
        if chosen not in ("float32", "bfloat16"):
            raise InputError(f"IOID_PRECISION is {chosen!r}, but must be float32 or bfloat16")
        return getattr(torch, chosen)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=compute_dtype(device) == torch.bfloat16)


def exact(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, enabled=False)
