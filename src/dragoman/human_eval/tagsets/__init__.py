"""Tagsets, which are trees of MQM error categories. A tree is a list of paths, each parent first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from itertools import islice
from pathlib import Path

import yaml

from dragoman.errors import DragomanError, FileError
from dragoman.human_eval.campaign import Category
from dragoman.text.lines import normalise, read_text, split_lines

BUILT_IN = ("core", "wmt", "slavic", "simple")
MAX_CATEGORIES = 2000
_MAX_DEPTH = 50
_MAX_BYTES = 1 << 20


def load_tagset(name: str, encoding: str | None = None) -> list[Category]:
    """Read a built-in tagset, or a file with a tree in YAML, JSON or indented lines."""
    path = Path(name)
    if name.lower() in BUILT_IN and not path.is_file():
        text = resources.files(__name__).joinpath(f"{name.lower()}.txt").read_text()
        return list(_parse_indented(text, path))
    if not path.is_file():
        raise DragomanError(f"no tagset '{name}'; --tagset takes {', '.join(BUILT_IN)} or a file")
    if path.stat().st_size > _MAX_BYTES:
        raise FileError(path, "is over 1 MB, which no tagset is; check that it is the right file")
    parse = _parse_yaml if path.suffix.lower() in (".yaml", ".yml", ".json") else _parse_indented
    categories = list(islice(parse(read_text(path, encoding), path), MAX_CATEGORIES + 1))
    if not 0 < len(categories) <= MAX_CATEGORIES or max(map(len, categories)) > _MAX_DEPTH:
        raise FileError(path, f"must have from 1 to {MAX_CATEGORIES:,} categories, at most {_MAX_DEPTH} deep")
    return complete_tree(categories)


def _parse_indented(text: str, path: Path) -> Iterator[Category]:
    # These describe the path from the root to the latest category.
    indents: list[int] = []
    names: list[str] = []
    for number, line in enumerate(split_lines(text.expandtabs(4)), 1):
        name = normalise(line).removeprefix("- ")
        if not name:
            continue
        indent = len(line) - len(line.lstrip())
        if indents and indent < indents[-1] and indent not in indents:
            raise FileError(path, "its indent fits no line above it; line it up with its siblings", number)
        while indents and indents[-1] >= indent:
            indents.pop()
            names.pop()
        indents.append(indent)
        names.append(name)
        yield tuple(names)


def _parse_yaml(text: str, path: Path) -> Iterator[Category]:
    try:
        _check_yaml(text, path)
        yield from _walk(yaml.load(text, yaml.BaseLoader), ())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else None
        raise FileError(path, "is no tree of names in YAML or JSON; mend it", line) from None


def _walk(node: object, parent: Category) -> Iterator[Category]:
    if isinstance(node, list):
        for child in node:
            yield from _walk(child, parent)
    elif isinstance(node, dict):
        for name, children in node.items():
            category = (*parent, normalise(name))
            yield category
            yield from _walk(children, category)
    else:
        name = normalise(str(node))
        if name not in ("", "null", "~", "None"):
            yield (*parent, name)


def _check_yaml(text: str, path: Path) -> None:
    """Refuse aliases and deep nesting, with which a small file could take very long to load."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.AliasEvent):
            raise FileError(path, "uses an alias; write each category out")
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > 2 * _MAX_DEPTH + 1:  # One level of the tree may be a mapping inside a list.
            raise FileError(path, f"is nested over {_MAX_DEPTH} deep; flatten it")


def path_from_root(category: Category) -> list[Category]:
    """List a category's ancestors from the top level down, and then the category itself."""
    return [category[:depth] for depth in range(1, len(category) + 1)]


def complete_tree(categories: Iterable[Category]) -> list[Category]:
    """Add any missing ancestors, and sort depth first, with siblings in the order in which they came."""
    order: dict[Category, int] = {}
    for category in categories:
        for node in path_from_root(category):
            order.setdefault(node, len(order))
    return sorted(order, key=lambda category: [order[node] for node in path_from_root(category)])


def find_category(name: str, categories: Sequence[Category]) -> Category | None:
    """Find a category by its path with slashes, or else by its own name. Case is ignored."""
    wanted = "/".join(part.strip() for part in name.casefold().split("/"))
    for category in categories:
        if "/".join(category).casefold() == wanted:
            return category
    for category in categories:
        if category[-1].casefold() == wanted:
            return category
    return None


def map_labels(
    labels: Iterable[str], tagset: Sequence[Category], stated_paths: Mapping[str, Category]
) -> tuple[dict[str, Category], list[Category]]:
    """Find the category of each of another tool's error labels, and a tree that has them all.

    If `tagset` is empty, a label goes where `stated_paths` says, or else where a built-in tagset has it.
    """
    labels = list(dict.fromkeys(labels))
    built_in = [load_tagset(name) for name in BUILT_IN]

    def count_known_labels(candidate: Sequence[Category]) -> int:
        return sum(find_category(label, candidate) is not None for label in labels)

    main_tagset = tagset or max(built_in, key=count_known_labels)
    categories = {}
    for label in labels:
        if label in stated_paths and not tagset:
            categories[label] = stated_paths[label]
        else:
            categories[label] = _guess_category(label, main_tagset, built_in)
    kept = tagset or [category for category in main_tagset if category in categories.values()]
    tree = complete_tree([*kept, *categories.values()])
    if len(tree) > MAX_CATEGORIES or max(map(len, tree), default=0) > _MAX_DEPTH:
        raise DragomanError(
            f"there are over {MAX_CATEGORIES:,} categories or {_MAX_DEPTH} levels; check the columns"
        )
    return categories, tree


def _guess_category(
    label: str, main_tagset: Sequence[Category], other_tagsets: Sequence[Sequence[Category]]
) -> Category:
    for tagset in (main_tagset, *other_tagsets):
        category = find_category(label, tagset)
        # Another tagset's category fits only if the main one has its parent.
        if category and (category in main_tagset or category[:-1] in main_tagset):
            return category
    names = [name.strip() for name in label.split("/")]
    return tuple(name for name in names if name) or ("Other",)
