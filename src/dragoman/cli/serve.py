"""`dragoman serve`: models behind an HTTP API and a web page."""

import logging
import secrets
import sys
from typing import Annotated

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
    from dragoman import web
    from dragoman.server.app import translation_app
    from dragoman.translation import pseudo
    from dragoman.translation.models import is_provider, own_languages, short_name
    from dragoman.translation.translator import Translator, load

    if key and not (key.isascii() and key.isprintable()):
        raise DragomanError("an API key may have only ASCII letters, digits and signs; choose another")
    listener, translators, remote = web.listen(host, port), dict[str, Translator](), []
    for model in dict.fromkeys(models):
        # The languages given are for the models that lack their own.
        own, name = own_languages(model), short_name(model)
        usual = ("en", "en-XA") if model == pseudo.NAME else (None, None)
        languages = [
            ours or given or other for ours, given, other in zip(own, (source, target), usual, strict=True)
        ]
        translator = load(
            model,
            threads=threads,
            glossary=glossary or (),
            memory=memory or (),
            source=languages[0],
            target=languages[1],
            encoding=encoding,
        )
        translators[name := f"{name} ({len(translators) + 1})" if name in translators else name] = translator
        if is_provider(model):
            remote.append(name)
        else:
            translator.translate(["Ready."])  # The first request should not wait for compiling.
    made = None if key or web.is_loopback(listener) else secrets.token_hex(16)
    app = translation_app(
        translators, key or made, [origin.rstrip("/").lower() for origin in origins or ()], remote
    )
    url = web.url_of(listener)
    if as_json:
        print_json({"url": url, "models": list(translators), "api_key": made})
    else:
        print(
            f"Page  {url}/{f'#key={made}' if made else ''}\nAPI   {url}/docs" + f"\nKey   {made}" * bool(made)
        )
    sys.stdout.flush()
    log.info("Ctrl-C stops it.")
    web.run(app, listener)
