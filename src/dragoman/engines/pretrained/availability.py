"""Asking Hugging Face whether a model can be downloaded, without the retries and waits of a download."""

import threading
from http import HTTPStatus
from queue import Empty, SimpleQueue

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError

from dragoman.engines.registry import Availability


def check_availability(name: str, timeout: float) -> Availability:
    """Ask the hub about one model, and wait at most `timeout` seconds for the answer."""
    answers: SimpleQueue[Availability] = SimpleQueue()
    # A socket's timeout does not cover looking up the host, which can hang on a dead network.
    threading.Thread(target=lambda: answers.put(_ask_hub(name, timeout)), daemon=True).start()
    try:
        return answers.get(timeout=timeout)
    except Empty:
        return Availability.UNREACHABLE


def _ask_hub(name: str, timeout: float) -> Availability:
    try:
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, "config.json"), timeout=timeout)
    except HfHubHTTPError as error:
        status = error.response.status_code
        is_down = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
        return Availability.UNREACHABLE if is_down else Availability.REFUSED
    except Exception:  # The library lets through whatever its network client raises.
        return Availability.UNREACHABLE
    return Availability.AVAILABLE
