"""What an engine needs to steer an int8 network by a request's examples and by a half-typed word."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np
import regex

from dragoman.engines.base import Example, Request
from dragoman.engines.int8.neighbours import Datastore, ExampleStates, build_datastore, keep_states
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


class Steering:
    """Prepares examples and letters for one network. Threads may share one."""

    def __init__(self, network: Int8Network, encode: EncodeExample, spell: Callable[[int], str]) -> None:
        """`spell` gives the text that a token adds, with a space before a word."""
        self._network = network
        self._encode = encode
        self._spell = spell
        self.can_spell = lru_cache(_CACHE_SIZE)(self._can_spell)

    def prepare(self, examples: Sequence[Example]) -> None:
        """Let the network read those examples that it has not read yet."""
        new = list({id(example): example for example in examples if self not in example.prepared}.values())
        for start, stop in chunk_ranges(len(new), _EXAMPLES_AT_ONCE):
            sources, targets = zip(*map(self._encode, new[start:stop]), strict=True)
            tree = DecoderTree(self._network, sources, keeps_attention=False)
            paths, hidden = add_sequences(tree, [[target[:-1]] for target in targets])
            keys = self._network.state_keys(hidden)
            for example, [nodes], target in zip(new[start:stop], paths, targets, strict=True):
                columns = self._network.column_of_token[target]
                # An example's numbers and placeholders are its own, and must not be copied from it.
                is_usable = (columns >= 0) & [
                    not any(map(str.isdigit, self._spell(token))) for token in target
                ]
                usable = np.array(nodes)[is_usable]
                logits, normalisers = self._network.logits(hidden[usable])
                log_probabilities = logits[np.arange(len(usable)), columns[is_usable]] - normalisers
                example.prepared[self] = keep_states(keys[usable], columns[is_usable], log_probabilities)

    def datastore(self, requests: Sequence[Request]) -> Datastore | None:
        """Return the states of each request's examples, or None if none has any."""
        examples = [[match.example for match in request.examples] for request in requests]
        if not any(examples):
            return None
        self.prepare([example for of_request in examples for example in of_request])
        states: list[list[ExampleStates]] = [
            [example.prepared[self] for example in of_request] for of_request in examples
        ]
        return build_datastore(states, [[match.weight for match in request.examples] for request in requests])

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
