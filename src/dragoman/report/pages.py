"""Pages that are one file each. They load nothing, and run no script but their own."""

import base64
import hashlib
from functools import cache
from importlib.metadata import version
from urllib.parse import quote

import jinja2
import msgspec
from markupsafe import Markup

from dragoman.report.tables import TABLE_FORMATS, NumberCell


def render_page(template: str, **parts: object) -> str:
    return _environment().get_template(template).render(parts)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("dragoman.report")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    style, script = (loader.get_source(environment, name)[0] for name in ("page.css", "sentences.js"))
    environment.globals.update(
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        exports=TABLE_FORMATS,
        version=version("dragoman"),
    )
    environment.filters.update(data=_data, download=_download, count="{:,}".format)
    environment.tests["figure"] = lambda cell: isinstance(cell, NumberCell)
    return environment


def _data(value: object) -> Markup:
    """JSON for a script element. Jinja's own filter would spend six bytes on each letter outside ASCII."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def _download(text: str) -> str:
    return f"data:text/plain;charset=utf-8,{quote(text)}"
