"""Pretrained weights, named as `owner/name@revision` on the Hugging Face Hub, or as a local folder."""

import os
from pathlib import Path
from typing import Any

from ioid.errors import InputError

FILES = ("config.json", "model.safetensors")


def snapshot(name: str) -> Path:
    """The folder with the files of `name`. A pinned revision that is already cached needs no network."""
    if Path(name, FILES[0]).is_file():
        return Path(name)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, hf_hub_download

    # The variable is read on import, which may have happened already.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    repo, _, revision = name.partition("@")
    try:
        folder = Path(hf_hub_download(repo, FILES[0], revision=revision or None)).parent
        hf_hub_download(repo, FILES[1], revision=folder.name)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot get the weights {name}: {error}") from error
    return folder


def pin(name: str) -> str:
    """`name` with the commit that it now stands for."""
    folder = snapshot(name)
    return str(folder.resolve()) if folder == Path(name) else f"{name.partition('@')[0]}@{folder.name}"


def load_frozen(model_class: Any, name: str) -> Any:
    """A Transformers model that takes no gradients."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model, report = model_class.from_pretrained(snapshot(name), use_safetensors=True, output_loading_info=True)
    finally:
        logging.set_verbosity(verbosity)
    if report["missing_keys"]:
        raise InputError(f"{name} lacks weights for {sorted(report['missing_keys'])[:3]}")
    return model.eval().requires_grad_(False)
