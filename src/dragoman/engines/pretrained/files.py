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
_ORIGIN = "origin.json"
_KINDS = ("marian", "m2m_100", "t5", "mt5")

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Origin(msgspec.Struct, frozen=True):
    name: str
    kind: str
    is_tuned: bool = False  # then its weights are in the folder


def read_origin(folder: Path) -> Origin:
    return read_json(folder / _ORIGIN, Origin)


def fetch_model(name: str) -> Path:
    """In the user's cache. It is downloaded and converted once."""
    given = Path(name)
    files = (
        sorted((one.name, one.stat().st_size, one.stat().st_mtime_ns) for one in given.glob("*"))
        if given.is_dir()
        else []
    )
    name = str(given.resolve()) if files else name
    folder = Path(
        platformdirs.user_cache_dir("dragoman"),
        "pretrained-1",
        hashlib.sha256(ascii([name, files]).encode()).hexdigest()[:24],
    )
    if not folder.exists():
        with track_progress(f"Fetching {given.name}"):
            network, tokeniser = load_hf_network(name), load_hf_tokeniser(name)
        try:
            with track_progress("Converting it"), atomic_path(folder) as draft:
                write_folder(network, tokeniser, Origin(name, network.config.model_type), draft)
        except OSError:
            if not (folder / _ORIGIN).exists():  # Otherwise another run was quicker.
                raise
    return folder


def _loaded(kind: Any, name: str, **options: object) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return kind.from_pretrained(name, trust_remote_code=False, **options)
    except Exception:  # The library lets through whatever its parsers and its network client raise.
        raise DragomanError(
            f"could not load '{name}'; check the name and the connection. It must be a translation model "
            "with safetensors weights, since other kinds can run code"
        ) from None


def load_hf_tokeniser(name: str | Path) -> Any:
    return _loaded(transformers.AutoTokenizer, str(name))


def full_vocabulary(tokeniser: Any) -> dict[str, int]:
    """M2M-100's tokeniser keeps its languages apart."""
    return {**tokeniser.get_vocab(), **getattr(tokeniser, "lang_token_to_id", {})}


def load_hf_config(name: str | Path) -> Any:
    return _loaded(transformers.AutoConfig, str(name))


def load_hf_network(name: str) -> Any:
    if (kind := load_hf_config(name).model_type) not in _KINDS:
        raise DragomanError(f"'{name}' is a {kind} model; hub: takes OPUS-MT (Marian), NLLB, M2M-100 and T5")
    return _loaded(transformers.AutoModelForSeq2SeqLM, name, use_safetensors=True, dtype="float32").eval()


def load_folder_network(folder: Path) -> Any:
    origin = read_origin(folder)
    return load_hf_network(str(folder) if origin.is_tuned else origin.name)


def write_folder(network: Any, tokeniser: Any, origin: Origin, folder: Path) -> None:
    """The network is of no more use afterwards."""
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):  # type: ignore[misc]
        def load_model(self, *names: object, **options: object) -> Any:
            return network

        def load_tokenizer(self, *names: object, **options: object) -> Any:
            return whole

    (network if origin.is_tuned else network.config).save_pretrained(folder)
    tokeniser.save_pretrained(folder)
    write_json(folder / _ORIGIN, origin)
    whole = copy.copy(tokeniser)
    whole.get_vocab = partial(full_vocabulary, tokeniser)
    try:
        Converter(str(folder)).convert(str(folder / CT2_FOLDER), quantization="int8", force=True)
    except (ValueError, NotImplementedError, AttributeError) as error:
        raise DragomanError(f"CTranslate2 cannot run '{origin.name}' ({error}); use another model") from None
