"""Sets up Weblate's own clients and asks them for suggestions, in the environment `build/weblate`.

Arguments: the address, the key, and a text. What needs Weblate's database is replaced by stand-ins.
"""

import json
import re
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import weblate
from django.conf import settings

settings.configure(
    USE_I18N=False, CACHES={"default": {"BACKEND": "django.core.cache.backends.dummy.DummyCache"}}
)
sys.modules["weblate.utils"] = MagicMock(__path__=[f"{weblate.__path__[0]}/utils"], __spec__=None)
for name in "checks.utils lang.models machinery.forms utils.errors utils.hash utils.similarity".split():
    sys.modules[f"weblate.{name}"] = MagicMock()
sys.modules["weblate.utils.version"] = SimpleNamespace(USER_AGENT="Weblate/5.14.3")
sys.modules["weblate.utils.site"] = SimpleNamespace(get_site_url=lambda: "https://weblate.example/")
sys.modules["weblate.checks.utils"].highlight_string = lambda text, unit, **options: [
    (*variable.span(), variable[0]) for variable in re.finditer("%s", text)
]


def attempt(action, *arguments):
    try:
        return action(*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def suggest(client, source, target, text):
    unit = MagicMock()
    unit.translation.component.source_language.code = source
    unit.translation.language.code = target
    return [suggestion["text"] for suggestion in client.search(unit, text, None)]


def main(url, key, text):
    from weblate.machinery.apertium import ApertiumAPYTranslation
    from weblate.machinery.libretranslate import LibreTranslateTranslation

    clients = {
        "libretranslate": LibreTranslateTranslation({"url": url, "key": key}),
        "apertium": ApertiumAPYTranslation({"url": f"{url}/key/{key}"}),
    }
    results = {}
    for name, client in clients.items():
        results[name] = {"setup": attempt(client.validate_settings)}
        for source, target in (("en", "hr"), ("en_GB", "pt_BR"), ("en", "de")):
            results[name][target] = attempt(suggest, client, source, target, text)
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
