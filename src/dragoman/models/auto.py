"""`hub:auto`: choosing the catalogue's best model that can be had, and fetching it."""

import logging

from dragoman.engines.registry import SCHEMES, Availability, EngineSpec
from dragoman.errors import DragomanError
from dragoman.models.catalogue import CatalogueEntry, find_models
from dragoman.util.environment import require_extra

log = logging.getLogger("dragoman")

CATALOGUE_SCHEME = "hub"
AUTO_MODEL = f"{CATALOGUE_SCHEME}:auto"
MAX_AUTO_MEGABYTES = 2000  # A larger model is downloaded only when the user names it.
# The hub gets this long to answer. It gets less when a model in the cache can stand in.
_TIMEOUT_SECONDS = 15.0
_SHORT_TIMEOUT_SECONDS = 2.0
# If whole downloads keep failing, the cause is on this machine, and more of them would not help.
_MAX_FAILED_DOWNLOADS = 3


def catalogue_engine() -> EngineSpec:
    """Return the engine that runs the catalogue's models."""
    return SCHEMES[CATALOGUE_SCHEME]


def model_name(entry: CatalogueEntry) -> str:
    """Return the name by which an entry of the catalogue is a MODEL."""
    return f"{CATALOGUE_SCHEME}:{entry.name}"


def fetch_best_model(source: str, target: str) -> CatalogueEntry:
    """Put the best model for a pair that can be had into the cache, say which it is, and return its entry.

    A model whose licence forbids commercial use is never taken. Raise `DragomanError` if none can be had.
    """
    spec = catalogue_engine()
    entries = [entry for entry in find_models(source, target) if entry.allows_commercial_use]
    listing = f"`dragoman models --from {source} --to {target}`"
    if not entries:
        raise DragomanError(
            f"the catalogue has no model from {source} to {target} that allows commercial use; see {listing}"
        )
    if spec.extra:
        require_extra(spec.extra, "a model from Hugging Face")
    is_cached = spec.load_cache_checker()
    cached = [entry for entry in entries if is_cached(entry.name)]
    # The best model in the cache needs no network, so only better ones are worth a download.
    better = entries[: entries.index(cached[0])] if cached else entries
    try:
        return _download_first(better, _SHORT_TIMEOUT_SECONDS if cached else _TIMEOUT_SECONDS)
    except DragomanError as error:
        if not cached:
            raise DragomanError(
                f"no pretrained model from {source} to {target} could be had: {error}; "
                f"check the connection, or name a model from {listing}"
            ) from None
    entry = cached[0]
    log.info(f"Using {entry.name} (licence {entry.licence}), which is already downloaded.")
    return entry


def _download_first(entries: list[CatalogueEntry], timeout: float) -> CatalogueEntry:
    """Download the first of these models that can be had, or raise an error that says why none can."""
    spec = catalogue_engine()
    reason = f"each is larger than {MAX_AUTO_MEGABYTES:,} MB"
    failed_downloads = 0
    refused = []
    for entry in entries:
        if entry.megabytes > MAX_AUTO_MEGABYTES:
            continue
        availability = spec.load_availability_checker()(entry.name, timeout)
        if availability is Availability.UNREACHABLE:
            raise DragomanError("Hugging Face cannot be reached")
        if availability is Availability.REFUSED:
            refused.append(entry.name)
            if not failed_downloads:
                reason = "Hugging Face refused each one"
            continue
        if refused:
            log.warning(f"Hugging Face refused {refused[0]}, so a model further down the list is taken.")
            refused.clear()
        log.info(f"Downloading {entry.name} ({entry.size}, licence {entry.licence}).")
        try:
            spec.load_downloader()(entry.name)
            return entry
        except DragomanError as error:
            log.warning(f"Skipping {entry.name}: {error}")
            reason = f"{entry.name} did not load"
        failed_downloads += 1
        if failed_downloads == _MAX_FAILED_DOWNLOADS:
            break
    raise DragomanError(reason)
