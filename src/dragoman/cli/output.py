"""Results, on standard output."""

import json


def print_json(result: object) -> None:
    print(json.dumps(result, ensure_ascii=False))
