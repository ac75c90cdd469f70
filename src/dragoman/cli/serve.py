"""`dragoman serve`: models behind an HTTP API and a web page."""

import logging
import secrets
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from dragoman.cli.options import (
    Encoding,
    Glossaries,
    Host,
    Json,
    MaybeSource,
    MaybeTarget,
    Memories,
    Port,
    Threads,
)
from dragoman.cli.output import print_json
from dragoman.errors import DragomanError

if TYPE_CHECKING:
    from dragoman.server.resources import ServedPair

log = logging.getLogger("dragoman")


def serve(
    models: Annotated[
        list[str], typer.Argument(metavar="MODEL", help="Folders, or any other kind of model.")
    ],
    host: Host = "127.0.0.1",
    port: Port = 5000,
    key: Annotated[
        str | None,
        typer.Option(
            "--api-key",
            metavar="KEY",
            envvar="DRAGOMAN_API_KEY",
            help="Or set DRAGOMAN_API_KEY. Beyond loopback one is made.",
        ),
    ] = None,
    origins: Annotated[
        list[str] | None,
        typer.Option("--allow-origin", metavar="URL", help="A site whose pages may ask. May be repeated."),
    ] = None,
    glossary: Glossaries = None,
    memory: Memories = None,
    source: MaybeSource = None,
    target: MaybeTarget = None,
    threads: Threads = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Serve models with LibreTranslate's API, and a page to try them on."""
    from dragoman.models.ref import ModelRef
    from dragoman.server.app import create_translation_app
    from dragoman.server.resources import assign_resources
    from dragoman.translate.translator import Translator, load
    from dragoman.util import web

    if key and not (key.isascii() and key.isprintable()):
        raise DragomanError("an API key may have only ASCII letters, digits and signs; choose another")
    listener, translators, remote = web.listen(host, port), dict[str, Translator](), []
    languages = {model: _languages_of(model, source, target) for model in models}
    aids = assign_resources(glossary or (), memory or (), dict.fromkeys(languages.values()), encoding)
    for model, pair in languages.items():
        translator = load(
            model,
            threads=threads,
            glossary=aids[pair].glossaries,
            memory=aids[pair].memories,
            source=pair.source,
            target=pair.target,
            encoding=encoding,
        )
        name = ModelRef.parse(model).short_name
        if name in translators:
            name = f"{name} ({len(translators) + 1})"
        translators[name] = translator
        if ModelRef.parse(model).is_remote:
            remote.append(name)
        else:
            translator.translate(["Ready."])  # The first request should not wait for compiling.
    made = None if key or web.is_loopback(listener) else secrets.token_hex(16)
    app = create_translation_app(
        translators, key or made, [origin.rstrip("/").lower() for origin in origins or ()], remote
    )
    url = web.listener_url(listener)
    if as_json:
        print_json({"url": url, "models": list(translators), "api_key": made})
    else:
        print(
            f"Page  {url}/{f'#key={made}' if made else ''}\nAPI   {url}/docs" + f"\nKey   {made}" * bool(made)
        )
    sys.stdout.flush()
    log.info("Ctrl-C stops it.")
    web.run(app, listener)


def _languages_of(model: str, source: str | None, target: str | None) -> "ServedPair":
    """The languages that are given are for the models that lack their own."""
    from dragoman.models.ref import ModelRef
    from dragoman.server.resources import ServedPair
    from dragoman.text.languages import parse_language

    ref = ModelRef.parse(model)
    own_source, own_target = ref.own_languages()
    source = own_source or source
    target = own_target or target
    if ref.spec and ref.spec.default_languages:
        default_source, default_target = ref.spec.default_languages
        source = source or default_source
        target = target or default_target
    if not source or not target:
        raise DragomanError(f"{ModelRef.parse(model).short_name} needs the languages; give --from and --to")
    return ServedPair(parse_language(source), parse_language(target))
