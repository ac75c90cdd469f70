"""Trees of error categories, as lists of paths with each parent before its children."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from itertools import islice
from pathlib import Path

import yaml

from dragoman.errors import DragomanError, FileError
from dragoman.human_eval.campaign import Category
from dragoman.text.lines import normalise, read_text, split_lines

BUILT_IN = ("core", "wmt", "slavic", "simple")
MAX_CATEGORIES, _DEEPEST, _MOST_BYTES = 2000, 50, 1 << 20


def load_tagset(name: str, encoding: str | None = None) -> list[Category]:
    path = Path(name)
    if name.lower() in BUILT_IN and not path.is_file():
        return list(_indented(resources.files(__name__).joinpath(f"{name.lower()}.txt").read_text(), path))
    if not path.is_file():
        raise DragomanError(f"no tagset '{name}'; --tagset takes {', '.join(BUILT_IN)} or a file")
    if path.stat().st_size > _MOST_BYTES:
        raise FileError(path, "is over 1 MB, which no tagset is; check that it is the right file")
    text, is_nested = read_text(path, encoding), path.suffix.lower() in (".yaml", ".yml", ".json")
    categories = list(islice(_nested(text, path) if is_nested else _indented(text, path), MAX_CATEGORIES + 1))
    if not 0 < len(categories) <= MAX_CATEGORIES or max(map(len, categories)) > _DEEPEST:
        raise FileError(path, f"must have from 1 to {MAX_CATEGORIES:,} categories, at most {_DEEPEST} deep")
    return complete_tree(categories)


def _indented(text: str, path: Path) -> Iterator[Category]:
    above: list[tuple[int, str]] = []
    for number, line in enumerate(split_lines(text.expandtabs(4)), 1):
        if name := normalise(line).removeprefix("- "):
            indent = len(line) - len(line.lstrip())
            if above and indent < above[-1][0] and indent not in dict(above):
                raise FileError(
                    path, "its indent fits no line above it; line it up with its siblings", number
                )
            above = [*(one for one in above if one[0] < indent), (indent, name)]
            yield tuple(name for _, name in above)


def _nested(text: str, path: Path) -> Iterator[Category]:
    def walk(node: object, above: Category) -> Iterator[Category]:
        if isinstance(node, list):
            for child in node:
                yield from walk(child, above)
        elif isinstance(node, dict):
            for name, children in node.items():
                yield (category := (*above, normalise(name)))
                yield from walk(children, category)
        elif (name := normalise(str(node))) not in ("", "null", "~", "None"):
            yield (*above, name)

    try:
        _check_yaml(text, path)
        yield from walk(yaml.load(text, yaml.BaseLoader), ())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise FileError(
            path, "is no tree of names in YAML or JSON; mend it", mark and mark.line + 1
        ) from None


def _check_yaml(text: str, path: Path) -> None:
    """Aliases and endless brackets both cost far more than their length."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise FileError(path, "uses an alias; write each category out")
        if depth > 2 * _DEEPEST + 1:  # A level may be a name in a list.
            raise FileError(path, f"is nested over {_DEEPEST} deep; flatten it")


def complete_tree(categories: Iterable[Category]) -> list[Category]:
    """With every parent, and each branch in one piece."""
    order: dict[Category, int] = {}
    for category in categories:
        for depth in range(1, len(category) + 1):
            order.setdefault(category[:depth], len(order))
    return sorted(order, key=lambda one: [order[one[:depth]] for depth in range(1, len(one) + 1)])


def find_category(name: str, categories: Sequence[Category]) -> Category | None:
    """By its path, with slashes, or by its own name."""
    wanted = "/".join(part.strip() for part in name.casefold().split("/"))
    by_path = (one for one in categories if "/".join(one).casefold() == wanted)
    return next(by_path, None) or next((one for one in categories if one[-1].casefold() == wanted), None)


def map_labels(
    names: Iterable[str], given: Sequence[Category], paths: Mapping[str, Category]
) -> tuple[dict[str, Category], list[Category]]:
    """Find the category of each of another tool's labels, and a tree that has them all.

    Unless a tagset is `given`, a label goes where `paths` says, or else where a built-in tagset has it.
    """
    names, known = list(dict.fromkeys(names)), [load_tagset(name) for name in BUILT_IN]
    best = given or max(
        known, key=lambda tagset: sum(find_category(name, tagset) is not None for name in names)
    )
    found = {}
    for name in names:
        ours = (find_category(name, tagset) for tagset in (best, *known))
        parts = tuple(filter(None, map(str.strip, name.split("/")))) or ("Other",)
        # Of several, one whose parent this tree has keeps to its way of thinking.
        fitting = [one for one in ours if one and (one in best or one[:-1] in best)]
        found[name] = fitting[0] if fitting else parts
        if name in paths and not given:
            found[name] = paths[name]
    tree = complete_tree([*(one for one in best if given or one in found.values()), *found.values()])
    if len(tree) > MAX_CATEGORIES or max(map(len, tree), default=0) > _DEEPEST:
        raise DragomanError(
            f"there are over {MAX_CATEGORIES:,} categories or {_DEEPEST} levels; check the columns"
        )
    return found, tree
