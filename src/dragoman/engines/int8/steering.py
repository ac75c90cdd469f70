"""What an engine needs to steer an int8 network by a request's examples and by a half-typed word."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import regex

from dragoman.engines.base import Example, Request
from dragoman.engines.int8.corrections import (
    CorrectedTerms,
    CorrectionsByWord,
    ReadTranslation,
    Term,
    find_corrections,
    find_terms,
    stem_of,
    writing_attention,
)
from dragoman.engines.int8.neighbours import ExampleStates, build_datastore, keep_states, mix_in_neighbours
from dragoman.engines.int8.network import DecoderTree, Int8Network
from dragoman.engines.int8.search import add_sequences
from dragoman.kernels.ragged import Array
from dragoman.util.threads import chunk_ranges

_EXAMPLES_AT_ONCE = 64
_MAX_LETTERS = 60
_CACHE_SIZE = 10_000
_LAST_WORD = regex.compile(r"(?r) ?(?<![\w{])[\p{L}\p{M}]+")

# This gives an example's source and target ids, each with its end token.
EncodeExample = Callable[[Example], tuple[list[int], list[int]]]


def split_last_word(prefix: str) -> tuple[str, str]:
    """Cut off the letters with which a prefix ends, with their space. A first word gets a space too."""
    last = _LAST_WORD.match(prefix)
    if last is None:
        return prefix, ""
    return prefix[: last.start()], last[0] if last.start() else f" {last[0]}"


class _ReadExample(NamedTuple):
    states: ExampleStates
    corrections: CorrectionsByWord


class Steering:
    """Prepares examples and letters for one network. Threads may share one."""

    def __init__(
        self,
        network: Int8Network,
        encode: EncodeExample,
        spell_source: Callable[[Sequence[int]], list[str]],
        spell: Callable[[int], str],
    ) -> None:
        """Both spelling functions give the text that a token adds, with a space before a word."""
        self._network = network
        self._encode = encode
        self._spell_source = spell_source
        self._spell = spell
        self.can_spell = lru_cache(_CACHE_SIZE)(self._can_spell)

    def prepare(self, examples: Sequence[Example]) -> None:
        """Let the network read those examples that it has not read yet."""
        new = list({id(example): example for example in examples if self not in example.prepared}.values())
        for start, stop in chunk_ranges(len(new), _EXAMPLES_AT_ONCE):
            sources, targets = zip(*map(self._encode, new[start:stop]), strict=True)
            tree = DecoderTree(self._network, sources, keeps_attention=True)
            paths, hidden = add_sequences(tree, [[target[:-1]] for target in targets])
            for example, [nodes], source, target in zip(
                new[start:stop], paths, sources, targets, strict=True
            ):
                example.prepared[self] = self._read(source, target, hidden[nodes], tree.attention[nodes])

    def _read(self, source: list[int], target: list[int], hidden: Array, attention: Array) -> _ReadExample:
        spellings = list(map(self._spell, target))
        columns = self._network.column_of_token[target]
        # An example's numbers and placeholders are its own, and must not be copied from it.
        columns[[any(map(str.isdigit, spelling)) for spelling in spellings]] = -1
        logits, normalisers = self._network.logits(hidden)
        rows = np.arange(len(target))
        likeliest = logits.argmax(axis=1)
        translation = ReadTranslation(
            spellings,
            columns,
            logits[rows, columns] - normalisers,
            likeliest,
            np.exp(logits[rows, likeliest] - normalisers),
            writing_attention(attention),
        )
        usable = columns >= 0
        keys = self._network.state_keys(hidden)[usable]
        states = keep_states(keys, columns[usable], translation.log_probabilities[usable])
        return _ReadExample(states, find_corrections(self._spell_source(source), translation, self._forms_of))

    def _forms_of(self, column: int) -> Array:
        stem = stem_of(self._spell(int(self._network.writable[column])))
        if stem is None:
            return np.array([column])
        spellings, columns = self._sorted_spellings
        return columns[bisect_left(spellings, stem) : bisect_left(spellings, f"{stem}\U0010ffff")]

    def tree(
        self, requests: Sequence[Request], sources: Sequence[Sequence[int]], keeps_attention: bool
    ) -> DecoderTree:
        """Encode the requests' source ids, in a tree whose probabilities their examples steer."""
        if not any(request.examples for request in requests):
            return DecoderTree(self._network, sources, keeps_attention)
        self.prepare([match.example for request in requests for match in request.examples])
        spelt = list(map(self._spell_source, sources))
        terms = list(map(self._find_terms, requests, spelt))
        corrected = CorrectedTerms(spelt, terms) if any(terms) else None
        states = [[match.example.prepared[self].states for match in request.examples] for request in requests]
        datastore = build_datastore(
            states, [[match.weight for match in request.examples] for request in requests]
        )

        def steer(tree: DecoderTree, nodes: Array, hidden: Array, logits: Array, normalisers: Array) -> None:
            mix_in_neighbours(
                datastore, self._network.state_keys(hidden), tree.sentences[nodes], logits, normalisers
            )
            if corrected:
                corrected.apply(tree, nodes, logits, normalisers)

        return DecoderTree(self._network, sources, keeps_attention or any(terms), steer)

    def corrected_words(self, request: Request, source: Sequence[int]) -> dict[str, float]:
        """Return the words that corrections ask of a translation, in lower case, each with its sureness."""
        self.prepare([match.example for match in request.examples])
        terms = self._find_terms(request, self._spell_source(source))
        return {term.correction.word: term.share for term in terms}

    def _find_terms(self, request: Request, source: Sequence[str]) -> list[Term]:
        latest_first = sorted(request.examples, key=lambda match: match.age)
        return find_terms(
            source, [(age, example.prepared[self].corrections) for example, _, age in latest_first]
        )

    def continuations(self, letters: str) -> tuple[Array, list[str]]:
        """Return the columns of the tokens that agree with these letters, and what each leaves of them."""
        spellings, columns = self._sorted_spellings
        rows = list(range(bisect_left(spellings, letters), bisect_left(spellings, f"{letters}\U0010ffff")))
        for length in range(1, len(letters)):
            row = bisect_left(spellings, letters[:length])
            if spellings[row : row + 1] == [letters[:length]]:
                rows.append(row)
        rows = [row for row in rows if self.can_spell(letters[len(spellings[row]) :])]
        return columns[rows], [letters[len(spellings[row]) :] for row in rows]

    def _can_spell(self, letters: str) -> bool:
        """Tell whether the network can write something that starts with these letters."""
        return not letters or (len(letters) <= _MAX_LETTERS and bool(self.continuations(letters)[1]))

    @cached_property
    def _sorted_spellings(self) -> tuple[list[str], Array]:
        spellings = list(map(self._spell, self._network.writable.tolist()))
        order = sorted(range(len(spellings)), key=spellings.__getitem__)
        return [spellings[column] for column in order], np.array(order)
