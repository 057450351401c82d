"""The page's HTTP interface. An image is asked for by source and id, never by a path."""

import socket
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from ioid.errors import InputError
from ioid.review import pictures
from ioid.review.guard import Guard
from ioid.review.session import Change, ConflictError, Session

IMAGE = "/api/images/{source}/{image_id}"


class Decision(BaseModel, extra="forbid"):
    changes: list[Change] = []
    discarded: bool | None = None
    seconds: float = Field(0, ge=0, le=3600)


class Upcoming(BaseModel, extra="forbid"):
    count: int = Field(ge=1, le=20)
    seen: list[str] = []
    """The keys of images to pass over."""


def create_app(session: Session, host: str = "localhost") -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, host=host)
    dataset = session.dataset
    keys = [f"{source}/{image_id}" for source, image_id in dataset.keys]
    rows = {key: row for row, key in enumerate(keys)}

    async def find(source: str, image_id: str) -> int:
        if (key := f"{source}/{image_id}") not in rows:
            raise HTTPException(404, f"the dataset has no image {key}")
        return rows[key]

    @app.exception_handler(InputError)
    @app.exception_handler(ConflictError)
    async def explain(request: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)}, 409 if isinstance(error, ConflictError) else 422)

    @app.post("/api/upcoming")
    def upcoming(asked: Upcoming) -> dict[str, Any]:
        found = session.upcoming(asked.count, [rows[key] for key in asked.seen if key in rows])
        return {"keys": [keys[image] for image in found], "progress": asdict(session.progress())}

    @app.get(IMAGE)
    def state(image: Annotated[int, Depends(find)]) -> dict[str, Any]:
        nouns, discarded = session.state(image)
        return {
            "captions": list(dict.fromkeys(dataset.captions.values(image, "text"))),
            "nouns": [
                {
                    **noun.span._asdict(),
                    **{name: getattr(noun, name) for name in ("term", "rule", "confidence")},
                    **{name: _as_text(getattr(noun, name)) for name in ("candidates", "proposed", "answer")},
                    "open": session.is_open(noun),
                }
                for noun in nouns
            ],
            "discarded": discarded,
            "progress": asdict(session.progress()),
        }

    @app.post(IMAGE)
    def decide(image: Annotated[int, Depends(find)], decision: Decision) -> dict[str, Any]:
        session.decide(image, decision.changes, decision.discarded, decision.seconds)
        return state(image)

    @app.get(f"{IMAGE}/shapes")
    def shapes(image: Annotated[int, Depends(find)]) -> dict[str, Any]:
        return pictures.shapes(dataset, image)

    @app.get(f"{IMAGE}/photo")
    def photo(image: Annotated[int, Depends(find)]) -> Response:
        return Response(pictures.photo(dataset, image), media_type="image/jpeg")

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}. Try another --port") from None
    # Without this, the body of a reply waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(app: FastAPI) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=600))


def _as_text(ids: Sequence[int] | None) -> list[str] | None:
    return None if ids is None else [str(id) for id in ids]
