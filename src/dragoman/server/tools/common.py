"""What the tools' protocols share: one text goes in, and one translation or an error comes out."""

from collections.abc import Awaitable, Callable

from fastapi import Response
from starlette.exceptions import HTTPException

from dragoman.engines.base import DecodeOptions
from dragoman.errors import DragomanError
from dragoman.hypothesis import Hypothesis
from dragoman.server.models import ServedModel
from dragoman.server.texts import check_text_limits, translate_html, translate_plain


async def translate_segment(
    model: ServedModel, text: str, *, is_html: bool = False, with_links: bool = False
) -> Hypothesis:
    """Translate one text. A failed translation is an error, since these protocols cannot carry a flag."""
    check_text_limits([text])
    if is_html:
        [[best]] = await translate_html(model, [text])
    else:
        [[best]] = await translate_plain(model, [text], DecodeOptions(details=with_links))
    if best.failed:
        raise HTTPException(502, f"{model.name} gave no translation: {'; '.join(best.doubts)}")
    return best


async def answer_or_refuse(answer: Awaitable[Response], refuse: Callable[[int, str], Response]) -> Response:
    """Wait for an answer. `refuse` makes one in the protocol's own form, from an error's status and text."""
    try:
        return await answer
    except DragomanError as error:
        return refuse(400, str(error))
    except HTTPException as error:
        response = refuse(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
