"""DeepL, Google, Microsoft and LibreTranslate: what each is sent, and what it answers."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from langcodes import Language
from msgspec import Struct

from dragoman.engines.base import Request
from dragoman.engines.providers.client import Client, Trouble, checked_url, read_key, usual_trouble
from dragoman.errors import DragomanError
from dragoman.text.languages import base_language

_USUAL_CODES = {"no": "nb", "fil": "tl"}


class Service(NamedTuple):
    client: Client
    ask: Callable[[Sequence[Request], int], list[str]]  # The number counts earlier attempts.
    most_texts: int
    most_bytes: int  # of the texts as JSON, with room for the rest
    # All of a request that its translation depends on.
    essence: Callable[[Request], object] = lambda request: request.text
    is_chat: bool = False  # A chat model may add remarks, and another attempt gets another reply.
    attempts: int = 2


class _Text(Struct):
    text: str


class _Texts(Struct):
    translations: list[_Text]


class _GoogleText(Struct, rename="camel"):
    translated_text: str


class _GoogleTexts(Struct):
    translations: list[_GoogleText]


class _GoogleReply(Struct):
    data: _GoogleTexts


class _LibreReply(Struct, rename="camel"):
    translated_text: list[str] | str


def _url(variable: str, usual: str) -> str:
    return checked_url(os.environ.get(variable) or usual, variable)


def _is_traditional(tag: str) -> bool:
    return Language.get(tag).maximize().script == "Hant"


def _texts(requests: Sequence[Request]) -> list[str]:
    return [request.text for request in requests]


def deepl(source: str, target: str) -> Service:
    key = read_key("DEEPL_AUTH_KEY", "DeepL")
    url = _url("DEEPL_SERVER_URL", f"https://api{'-free' * key.endswith(':fx')}.deepl.com")
    client = Client(
        "DeepL",
        f"{url}/v2/translate",
        ("DEEPL_AUTH_KEY", key),
        {"Authorization": f"DeepL-Auth-Key {key}"},
        lambda status, text: "quota" if status == 456 else usual_trouble(status, text),
    )
    base, region = base_language(target), Language.get(target).territory
    variants = {
        "en": "en-US" if region in (None, "US") else "en-GB",
        "pt": "pt-BR" if region == "BR" else "pt-PT",
        "zh": "zh-Hant" if _is_traditional(target) else "zh-Hans",
        "es": "es-419" if region not in (None, "ES") else "es",
        **_USUAL_CODES,
    }
    languages = {
        "source_lang": _USUAL_CODES.get(base_language(source), base_language(source)).upper(),
        "target_lang": variants.get(base, base).upper(),
    }

    def ask(requests: Sequence[Request], attempt: int = 0) -> list[str]:
        return [one.text for one in client.post({"text": _texts(requests), **languages}, _Texts).translations]

    return Service(client, ask, 50, 120_000)


def _googles_trouble(status: int, text: str) -> Trouble:
    said = text.lower().replace(" ", "")
    if status == 403 and ("ratelimit" in said or "dailylimit" in said):
        return "quota" if "dailylimit" in said else "rate"
    return "key" if "apikey" in said else usual_trouble(status, text)


def google(source: str, target: str) -> Service:
    key, url = (
        read_key("GOOGLE_API_KEY", "Google"),
        _url("GOOGLE_TRANSLATE_URL", "https://translation.googleapis.com"),
    )
    client = Client(
        "Google",
        f"{url}/language/translate/v2",
        ("GOOGLE_API_KEY", key),
        {"X-goog-api-key": key},
        _googles_trouble,
    )

    def code(tag: str) -> str:
        variants = {"zh": "zh-TW" if _is_traditional(tag) else "zh-CN", "nb": "no"}
        return tag if tag in ("pt-PT", "fr-CA") else variants.get(base_language(tag), base_language(tag))

    def ask(requests: Sequence[Request], attempt: int = 0) -> list[str]:
        # Otherwise it takes the text for HTML, and answers with entities.
        body = {"q": _texts(requests), "source": code(source), "target": code(target), "format": "text"}
        return [one.translated_text for one in client.post(body, _GoogleReply).data.translations]

    return Service(client, ask, 128, 30_000)


def microsoft(source: str, target: str) -> Service:
    key, region = read_key("AZURE_TRANSLATOR_KEY", "Microsoft"), read_key("AZURE_TRANSLATOR_REGION")
    url = _url("AZURE_TRANSLATOR_URL", "https://api.cognitive.microsofttranslator.com")

    def code(tag: str) -> str:
        base = base_language(tag)
        if base in ("zh", "sr", "mn"):
            return f"{base}-{Language.get(tag).maximize().script}"
        return tag if tag in ("pt-PT", "fr-CA") else {"no": "nb"}.get(base, base)

    client = Client(
        "Microsoft",
        f"{url}/translate?{urlencode({'api-version': '3.0', 'from': code(source), 'to': code(target)})}",
        ("AZURE_TRANSLATOR_KEY and AZURE_TRANSLATOR_REGION", key),
        {"Ocp-Apim-Subscription-Key": key} | ({"Ocp-Apim-Subscription-Region": region} if region else {}),
        lambda status, text: "quota" if "403001" in text else usual_trouble(status, text),
    )

    def ask(requests: Sequence[Request], attempt: int = 0) -> list[str]:
        found = client.post([{"Text": text} for text in _texts(requests)], list[_Texts])
        return [one.text for some in found for one in some.translations[:1]]

    # It takes 50,000 characters at once, but its free tier fewer than that in a minute.
    return Service(client, ask, 1000, 15_000)


def libretranslate(address: str, source: str, target: str) -> Service:
    url, key = (
        checked_url(address, "libretranslate:URL").removesuffix("/translate"),
        read_key("LIBRETRANSLATE_API_KEY"),
    )
    client = Client(
        "LibreTranslate", f"{url}/translate", ("LIBRETRANSLATE_API_KEY", key), {}, _libres_trouble
    )

    def code(tag: str) -> str:
        if base_language(tag) == "zh":
            return "zh-Hant" if _is_traditional(tag) else "zh-Hans"
        return tag if tag == "pt-BR" else _USUAL_CODES.get(base_language(tag), base_language(tag))

    def ask(requests: Sequence[Request], attempt: int = 0) -> list[str]:
        body = {"q": _texts(requests), "source": code(source), "target": code(target), "format": "text"}
        try:
            found = client.post(body | ({"api_key": key} if key else {}), _LibreReply).translated_text
        except DragomanError as error:
            if len(requests) == 1 or "exceeds text limit" not in str(error):
                raise
            # Each server has its own limit on batches, and does not say it beforehand.
            half = len(requests) // 2
            return ask(requests[:half], attempt) + ask(requests[half:], attempt)
        return [found] if isinstance(found, str) else found

    return Service(client, ask, 32, 30_000)


def _libres_trouble(status: int, text: str) -> Trouble:
    return "key" if "api key" in text.lower() else usual_trouble(status, text)
