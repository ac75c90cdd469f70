"""Engines that do as a test tells them, and the texts that try to break a file."""

import random
from dataclasses import replace

from hypothesis import strategies as st

from dragoman.engines.base import Capabilities
from dragoman.hypothesis import Hypothesis, Link
from dragoman.text.script import token_spans
from dragoman.translate.translator import Translator

HOSTILE = ' Zażółć „gęślą” "jaźń" – 50% dnia [sic] {x} (tak) #4 a@b `c` tak/nie? <3 \\'
BITS = [
    *"{0} {1} {2} {9} {0}{1} <b> </b> <b1> </b1> </i1> <m1/> <br> </p> <!-- --> ]]> <![CDATA[ &amp; &#0;".split(),
    *"%s %d %% %(a)s {{ }} ${ \\N \\n {\\i1} msgid msgstr #~ NOTE www. http://a.b <script> <?php [Events]".split(),
    *"{}<>[]%$&\\\"'`#*@;|/^_=-.,\n\r\t\0\x85\u2028\ufffe\xa0",
    *["1", "00:00:01,000 --> 00:00:02,000", "word", "Čaj", "語", " ", " ", " ", "\n\n"],
]
GAME_CODE = '[coins] [1/0] [[ ]] {b} {/b} {w} %(x)s %1 $1 ?1[0] *start ;x @jump [s] #ff0000 !w200 ^ ` " """ \\" \\u0022 : , ~ > 【 】 &f.x /* */ end goto'.split()
any_output = st.lists(st.sampled_from(BITS), max_size=12).map("".join)


class Scripted:
    """`answer` takes a text, and gives a string or a list of hypotheses."""

    capabilities = Capabilities(n_best=True, word_links=True, sampling=True)

    def __init__(self, answer, **capabilities):
        self.capabilities = replace(self.capabilities, **capabilities)
        self.answer, self.asked, self.speakers = answer, [], {}

    def translate(self, requests, options):
        self.asked += [request.text for request in requests]
        self.speakers |= {request.text: request.speaker for request in requests}
        n_best_lists = []
        for request in requests:
            answer = self.answer(request.text)
            hypotheses = [Hypothesis(answer, 0.0)] if isinstance(answer, str) else answer
            n_best_lists.append(hypotheses[: options.n_best])
        return n_best_lists


def scripted(answer, target="pl", source="en", capabilities=None, **aids):
    engine = Scripted(answer, **(capabilities or {}))
    translator = Translator(engine, source, target, 1, **aids)
    translator.asked, translator.engine = engine.asked, engine
    return translator


def unruly(outputs, seed):
    """Gives the outputs in turn, now and then mixed with the source's words, with links at random."""
    rng = random.Random(seed)

    def answer(text):
        words = [rng.choice(outputs), *rng.sample(text.split(), rng.randint(0, len(text.split())))]
        rng.shuffle(words)
        written = rng.choice([" ", " ", ""]).join(words)
        links = [Link(rng.choice(token_spans(text)), span) for span in token_spans(written)]
        return [Hypothesis(written, 0.0, rng.sample(links, rng.randint(0, len(links))))]

    return scripted(answer)


def word_by_word(pattern):
    """From `translation/1 ...`, where each number is a source token that the word translates."""

    def answer(text):
        source_spans = token_spans(text)
        written = ""
        links = []
        for word, _, numbers in (part.partition("/") for part in pattern.split()):
            if written and word not in ".,!?":
                written += " "
            span = (len(written), len(written) + len(word))
            written += word
            links += [Link(source_spans[int(number)], span) for number in numbers]
        return [Hypothesis(written, 0.0, links)]

    return scripted(answer)
