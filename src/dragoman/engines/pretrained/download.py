"""Downloading the files of a model from Hugging Face, and only those that are needed."""

import json
from http import HTTPStatus
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import tqdm  # type: ignore[attr-defined]

from dragoman.errors import DragomanError
from dragoman.util.progress import Advance, hide_progress, track_progress

_CONFIG_FILE = "config.json"
_TOKENISER_FILES = {
    "marian": ["vocab.json", "target_vocab.json", "source.spm", "target.spm"],
    "m2m_100": ["vocab.json", "sentencepiece.bpe.model", "tokenizer.json"],
    "t5": ["spiece.model", "tokenizer.json"],
    "mt5": ["spiece.model", "tokenizer.json"],
}
_COMMON_FILES = [
    "generation_config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
]
# A repository often has its weights in several forms. The first of these that it has is taken.
_WEIGHT_FILES = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
]
_MIN_BYTES_TO_SHOW = 5_000_000


def download_model(name: str) -> Path:
    """Return a folder in Hugging Face's cache with a model's configuration, tokeniser and weights.

    Of a model that is not of a supported family, only the configuration is fetched.
    """
    silent = _progress_bar_class(lambda amount: None)
    try:
        config_path = Path(huggingface_hub.hf_hub_download(name, _CONFIG_FILE, tqdm_class=silent))
        folder = config_path.parent
        model_type = json.loads(config_path.read_bytes()).get("model_type")
        if model_type in _TOKENISER_FILES:
            for file in [*_COMMON_FILES, *_TOKENISER_FILES[model_type]]:
                _download_file(name, folder, file)
            _download_weights(name, folder)
    except Exception:  # The library lets through whatever its network client raises.
        raise DragomanError(
            f"could not download '{name}'; check the name, the connection and the free space"
        ) from None
    return folder


def _download_weights(name: str, folder: Path) -> None:
    file = next((file for file in _WEIGHT_FILES if _download_file(name, folder, file)), "")
    if file.endswith(".index.json"):
        for shard in sorted(set(json.loads((folder / file).read_bytes())["weight_map"].values())):
            _download_file(name, folder, shard)


def _download_file(name: str, folder: Path, file: str) -> bool:
    """Fetch a file of the commit that `folder` is named after, and tell whether the repository has it."""
    if (folder / file).exists() or huggingface_hub.is_offline_mode():
        return (folder / file).exists()
    url = huggingface_hub.hf_hub_url(name, file, revision=folder.name)
    try:
        size = huggingface_hub.get_hf_file_metadata(url).size or 0
    except HfHubHTTPError as error:
        if error.response.status_code == HTTPStatus.NOT_FOUND:
            return False
        raise
    is_large = size > _MIN_BYTES_TO_SHOW
    with track_progress("Downloading", size) if is_large else hide_progress() as advance:
        huggingface_hub.hf_hub_download(
            name, file, revision=folder.name, tqdm_class=_progress_bar_class(advance)
        )
    return True


def _progress_bar_class(advance: Advance) -> type[tqdm]:
    """Return a kind of bar that shows nothing, and reports how far the furthest of its bars has come."""
    reported = 0.0

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]
            self._done = options.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            nonlocal reported
            self._done += n or 0
            advance(max(0, self._done - reported))
            reported = max(reported, self._done)

    return Bar
