"""A pretrained model as a folder: its tokeniser, its CTranslate2 form, and its weights or where they are."""

import copy
import hashlib
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import platformdirs
import transformers

from dragoman.errors import DragomanError
from dragoman.util.progress import track_progress
from dragoman.util.storage import atomic_path, read_json, write_json

CT2_FOLDER = "ctranslate2"
_ORIGIN_FILE = "origin.json"
_MODEL_TYPES = ("marian", "m2m_100", "t5", "mt5")

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Origin(msgspec.Struct, frozen=True):
    """Where a model came from, as origin.json records it."""

    name: str
    kind: str  # This is Hugging Face's model type.
    is_tuned: bool = False  # If so, its weights are in the folder.


def read_origin(folder: Path) -> Origin:
    """Read where the model in a folder came from."""
    return read_json(folder / _ORIGIN_FILE, Origin)


def _locate(name: str) -> tuple[str, Path]:
    """Return the name by which a model is loaded, and its folder in the user's cache."""
    path = Path(name)
    # A local model is converted again when any of its files changes.
    file_versions = []
    if path.is_dir():
        file_versions = sorted(
            (file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in path.glob("*")
        )
    if file_versions:
        name = str(path.resolve())
    key = hashlib.sha256(ascii([name, file_versions]).encode()).hexdigest()[:24]
    return name, Path(platformdirs.user_cache_dir("dragoman"), "pretrained-1", key)


def is_fetched(name: str) -> bool:
    """Tell whether a model is in the user's cache, so that it runs without the network."""
    _, folder = _locate(name)
    return folder.exists()


def fetch_model(name: str) -> Path:
    """Return the folder in the user's cache that holds a model, which is downloaded and converted once."""
    name, folder = _locate(name)
    if not folder.exists():
        with track_progress(f"Fetching {Path(name).name}"):
            network = load_hf_network(name)
            tokeniser = load_hf_tokeniser(name)
        try:
            with track_progress("Converting it"), atomic_path(folder) as draft:
                write_folder(network, tokeniser, Origin(name, network.config.model_type), draft)
        except OSError:
            if not (folder / _ORIGIN_FILE).exists():  # Otherwise another run was quicker.
                raise
    return folder


def _from_pretrained(auto_class: Any, name: str, **options: object) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return auto_class.from_pretrained(name, trust_remote_code=False, **options)
    except Exception:  # The library lets through whatever its parsers and its network client raise.
        raise DragomanError(
            f"could not load '{name}'; check the name and the connection. It must be a translation model "
            "with safetensors weights, since other kinds can run code"
        ) from None


def load_hf_tokeniser(name: str | Path) -> Any:
    """Load a Hugging Face tokeniser, from the hub or a folder."""
    return _from_pretrained(transformers.AutoTokenizer, str(name))


def full_vocabulary(tokeniser: Any) -> dict[str, int]:
    """Return each token's id, including the language tokens that M2M-100's tokeniser keeps apart."""
    return {**tokeniser.get_vocab(), **getattr(tokeniser, "lang_token_to_id", {})}


def load_hf_config(name: str | Path) -> Any:
    """Load a Hugging Face model's configuration, from the hub or a folder."""
    return _from_pretrained(transformers.AutoConfig, str(name))


def load_hf_network(name: str) -> Any:
    """Load a Hugging Face model in float32, and refuse any that is not of a supported family."""
    kind = load_hf_config(name).model_type
    if kind not in _MODEL_TYPES:
        raise DragomanError(f"'{name}' is a {kind} model; hub: takes OPUS-MT (Marian), NLLB, M2M-100 and T5")
    return _from_pretrained(
        transformers.AutoModelForSeq2SeqLM, name, use_safetensors=True, dtype="float32"
    ).eval()


def load_folder_network(folder: Path) -> Any:
    """Load the weights that a folder holds if it is fine-tuned, or else those that it was made from."""
    origin = read_origin(folder)
    return load_hf_network(str(folder) if origin.is_tuned else origin.name)


def write_folder(network: Any, tokeniser: Any, origin: Origin, folder: Path) -> None:
    """Write a model's folder. The conversion changes the network, which is of no more use afterwards."""
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *names: object, **options: object) -> Any:
            return network

        def load_tokenizer(self, *names: object, **options: object) -> Any:
            return with_languages

    if origin.is_tuned:
        network.save_pretrained(folder)
    else:
        network.config.save_pretrained(folder)
    tokeniser.save_pretrained(folder)
    write_json(folder / _ORIGIN_FILE, origin)
    with_languages = copy.copy(tokeniser)
    with_languages.get_vocab = partial(full_vocabulary, tokeniser)
    try:
        Converter(str(folder)).convert(str(folder / CT2_FOLDER), quantization="int8", force=True)
    except (ValueError, NotImplementedError, AttributeError) as error:
        raise DragomanError(f"CTranslate2 cannot run '{origin.name}' ({error}); use another model") from None
