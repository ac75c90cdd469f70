"""Rendering the Jinja templates. Each page is one file that loads nothing and runs no script but its own."""

import base64
import hashlib
from functools import cache
from importlib.metadata import version
from urllib.parse import quote

import jinja2
import msgspec
from markupsafe import Markup

from dragoman.report.tables import TABLE_FORMATS, NumberCell


def render_page(template: str, **context: object) -> str:
    """Render a file of `templates/`. All text in the context is escaped."""
    return _environment().get_template(template).render(context)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("dragoman.report")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    style, _, _ = loader.get_source(environment, "page.css")
    script, _, _ = loader.get_source(environment, "sentences.js")
    environment.globals.update(
        style=Markup(style),
        script=Markup(script),
        # The page's content security policy allows only the script with this hash.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        table_formats=TABLE_FORMATS,
        version=version("dragoman"),
    )
    environment.filters.update(script_json=_script_json, data_url=_data_url, thousands="{:,}".format)
    environment.tests["number_cell"] = lambda cell: isinstance(cell, NumberCell)
    return environment


def _script_json(value: object) -> Markup:
    """Encode JSON for a script element. Jinja's `tojson` would spend six bytes on each non-ASCII letter."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def _data_url(text: str) -> str:
    return f"data:text/plain;charset=utf-8,{quote(text)}"
