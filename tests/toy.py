"""English and a made-up language with adjectives after nouns, an object case and no articles."""

import random

NOUNS = {
    "dog": "hund", "cat": "mirr", "bird": "pilk", "horse": "rosk", "farmer": "orbat", "child": "detel",
    "king": "valdor", "baker": "pekan", "fish": "zuv", "goat": "kozel", "teacher": "ucit", "wolf": "lupen",
}  # fmt: skip
ADJECTIVES = {"red": "crven", "old": "star", "small": "malen", "happy": "sretan", "quiet": "tih"}
VERBS = {"sees": "vidi", "follows": "prati", "likes": "voli", "feeds": "hrani", "finds": "nalazi"}


def pairs(count, seed=0):
    rng, made = random.Random(seed), {}

    def noun_phrase(ending):
        noun = rng.choice(list(NOUNS))
        adjectives = rng.sample(list(ADJECTIVES), rng.randint(0, 1))
        return ["the", *adjectives, noun], [NOUNS[noun] + ending, *map(ADJECTIVES.get, adjectives)]

    while len(made) < count:
        subject, verb, thing = noun_phrase(""), rng.choice(list(VERBS)), noun_phrase("a")
        source, target = [*subject[0], verb, *thing[0]], [*subject[1], VERBS[verb], *thing[1]]
        if rng.random() < 0.2:
            times = str(rng.randint(2, 9))
            source, target = [*source, times, "times"], [*target, times, "puta"]
        made[" ".join(source).capitalize() + "."] = " ".join(target).capitalize() + "."
    return list(made.items())


def write(prefix, rows):
    """As a corpus of English and, for want of a code, Croatian."""
    for side, language in enumerate(("en", "hr")):
        prefix.with_name(f"{prefix.name}.{language}").write_bytes(
            "".join(f"{row[side]}\n" for row in rows).encode()
        )
    return prefix


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
