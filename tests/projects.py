"""Small documents of each format, and a translation that a test can edit."""

import engines

import dragoman
from dragoman.project.store import ProjectStore


def cues(*texts):
    return "".join(
        f"{index}\n00:00:{index:02},000 --> 00:00:{index:02},900\n{text}\n\n"
        for index, text in enumerate(texts, 1)
    )


def entries(*texts):
    return "".join(f'msgid "{text}"\nmsgstr ""\n\n' for text in texts)


def units(*texts):
    body = "".join(
        f'<trans-unit id="{index}"><source>{text}</source></trans-unit>\n' for index, text in enumerate(texts)
    )
    return f'<xliff version="1.2"><file source-language="en"><body>\n{body}</body></file></xliff>'


def segments(*texts):
    body = "".join(
        f'<unit id="{text[0]}"><segment><source>{text}</source></segment></unit>\n' for text in texts
    )
    return f'<xliff version="2.0" srcLang="en"><file id="f">\n{body}</file></xliff>'


MAKERS = {
    "a.srt": cues,
    "a.txt": lambda *texts: "\n\n".join(texts),
    "a.en": lambda *texts: "\n".join(texts),
    "a.html": lambda *texts: "".join(f"<p>{text}</p>" for text in texts),
    "a.md": lambda *texts: "\n\n".join(texts),
    "a.po": entries,
    "a.xlf": units,
    "a.xliff": segments,
}


class Translation:
    def __init__(self, folder, name):
        self.path, self.out = folder / name, folder / f"out-{name}"

    def translate(self, *texts, answer=str.upper, model="first", **options):
        self.path.write_text(MAKERS[self.path.name](*texts))
        translator = engines.scripted(answer, fingerprint=model)
        self.summary = dragoman.translate_file(translator, self.path, self.out, **options)
        return sorted(translator.asked)

    def edit(self, old, new):
        assert old in self.out.read_text()
        self.out.write_text(self.out.read_text().replace(old, new, 1))

    def holds(self, *texts):
        return all(text in self.out.read_text() for text in texts)

    def segments(self):
        store = ProjectStore(self.out.parent)
        with store.locked():
            return store.read(self.out.name).segments

    def copies(self):
        return [path.read_text() for path in sorted(self.out.parent.glob(".dragoman/[0-9]*"))]

    def reasons(self):
        return [flag.reason for flag in self.summary.flagged]
