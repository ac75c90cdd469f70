"""The review server. A link's secret is all that says who is asking."""

import functools
import logging
import secrets
import threading
from collections.abc import Sequence
from typing import Annotated, TypeVar

import msgspec
from fastapi import Depends, FastAPI, Request, Response
from starlette.exceptions import HTTPException

from dragoman.errors import FileError
from dragoman.human_eval.campaign import Annotation
from dragoman.human_eval.rater_view import RaterView, validate_background_answer
from dragoman.human_eval.results.analysis import AnalysisOptions, analyse_campaign
from dragoman.human_eval.results.page import review_page
from dragoman.human_eval.store import CampaignStore, ChangeOrigin, ConflictError
from dragoman.text.lines import normalise
from dragoman.util import web

Record = TypeVar("Record")

_LARGEST_BODY = 1 << 20
_NO_SUCH_LINK = "this link is not one of this campaign's; ask the organiser for yours"


class _Change(msgspec.Struct, forbid_unknown_fields=True):
    device: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
    sequence: Annotated[int, msgspec.Meta(ge=0, le=2**53)]
    base: int

    @property
    def origin(self) -> ChangeOrigin:
        return ChangeOrigin(self.device, self.sequence, self.base)


class _SentenceChange(_Change):
    verdicts: list[Annotation]
    done: bool = False


class _BackgroundChange(_Change):
    text: str


class _Volunteer(msgspec.Struct):
    ticket: Annotated[str, msgspec.Meta(min_length=32, max_length=64)]
    name: Annotated[str, msgspec.Meta(max_length=80)] = ""


async def _body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_body)]


def _decoded(body: bytes, kind: type[Record]) -> Record:
    try:
        return msgspec.json.decode(body, type=kind)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"the request is malformed: {error}") from None


def _check(given: str, secret: str) -> None:
    if not secrets.compare_digest(given.encode(), secret.encode()):
        raise HTTPException(404, _NO_SUCH_LINK)


def _numbered(things: Sequence[Record], place: str, name: str) -> Record:
    if not place.isdecimal() or len(place) > 9 or int(place) >= len(things):
        raise HTTPException(404, f"there is no such {name}")
    return things[int(place)]


def _page(name: str) -> Response:
    return web.static_response("dragoman.human_eval", name)


def create_review_app(store: CampaignStore) -> FastAPI:
    app = web.create_app("Dragoman review", lambda path: _LARGEST_BODY)

    @app.exception_handler(FileError)
    async def try_later(request: Request, error: FileError) -> Response:
        logging.getLogger("dragoman").error(error)
        return web.json_response({"error": "the server cannot use its disk just now"}, 503)

    app.get("/")(lambda: _page("index.html"))
    app.get("/static/{name}")(_page)
    _for_organiser(app, store)
    if not store.design.imported:
        _for_raters(app, store)
    return app


def _for_raters(app: FastAPI, store: CampaignStore) -> None:
    def rater_of(token: str) -> int:
        rater = store.find_rater(token)
        if rater is None:
            raise HTTPException(404, _NO_SUCH_LINK)
        return rater

    desk_of = functools.lru_cache(200)(functools.partial(RaterView, store))

    @app.get("/join/{token}")
    def invitation(token: str) -> Response:
        _check(token, store.secrets.open)
        return _page("join.html")

    @app.post("/join/{token}")
    def join(token: str, body: Body) -> Response:
        _check(token, store.secrets.open)
        volunteer = _decoded(body, _Volunteer)
        return web.json_response({"token": store.add_volunteer(normalise(volunteer.name), volunteer.ticket)})

    @app.get("/rate/{token}")
    def desk(token: str) -> Response:
        rater_of(token)
        return _page("rater.html")

    @app.get("/rate/{token}/work")
    def work(token: str) -> Response:
        return web.json_response(desk_of(rater_of(token)).work())

    @app.put("/rate/{token}/background/{place}")
    def describe(token: str, place: str, body: Body) -> Response:
        rater = rater_of(token)
        question = _numbered(store.design.questions, place, "question")
        change = _decoded(body, _BackgroundChange)
        try:
            revision = store.save_background(
                rater, question.text, validate_background_answer(question, change.text), change.origin
            )
        except ConflictError:
            return web.json_response(store.read_background(rater)[int(place)]._asdict(), 409)
        return web.json_response({"revision": revision})

    @app.put("/rate/{token}/answers/{place}")
    def answer(token: str, place: str, body: Body) -> Response:
        rater = rater_of(token)
        desk = desk_of(rater)
        item = _numbered(desk.order, place, "sentence")
        change = _decoded(body, _SentenceChange)
        try:
            revision = store.save_answer(
                rater, item, desk.understood(item, change.verdicts, change.done), change.origin
            )
        except ConflictError:
            return web.json_response(desk.shown(item, store.read_answers(rater)[item]), 409)
        return web.json_response({"revision": revision})


def _for_organiser(app: FastAPI, store: CampaignStore) -> None:
    one_at_a_time = threading.Lock()
    page_after = functools.lru_cache(1)(
        lambda changes: review_page(analyse_campaign(store.read_campaign(), AnalysisOptions()))
    )

    @app.get("/organise/{token}")
    def overview(token: str) -> Response:
        _check(token, store.secrets.organiser)
        return _page("organiser.html")

    @app.get("/organise/{token}/progress")
    def progress(token: str) -> Response:
        _check(token, store.secrets.organiser)
        raters = [] if store.design.imported else [one._asdict() for one in store.read_progress()]
        invitation = None if store.design.imported else store.secrets.open
        return web.json_response(
            {"changes": store.changes, "items": len(store.items), "raters": raters, "open": invitation}
        )

    @app.get("/organise/{token}/report")
    def report(token: str) -> Response:
        _check(token, store.secrets.organiser)
        with one_at_a_time:
            return Response(page_after(store.changes), media_type="text/html")
