"""Serves the lab, to this machine only."""

import signal
import socket
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from siotsim.core.errors import InputError
from siotsim.core.extras import require
from siotsim.scenarios.config.loading import load_scenario
from siotsim.scenarios.config.trust import MODEL_NAMES
from siotsim.sim.run import simulate

HOST, DEFAULT_PORT = "127.0.0.1", 2718


def listen(port: int | None) -> socket.socket:
    """Take `port`, or else the default one or any that is free. Call it before any work."""
    require("marimo")
    try:
        return socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise InputError(f"Cannot use port {port}: {error.strerror}. Change --port.") from None


def address(listener: socket.socket) -> str:
    """Where a browser finds the lab."""
    return f"http://{HOST}:{listener.getsockname()[1]}"


def warm_up(progress: Callable[[float], None]) -> None:
    """Compile every model now, so that no move of a control has to wait for it."""
    models = (*MODEL_NAMES, _Indifferent)
    for done, model in enumerate(models, 1):
        keys = {"trust.model": model, "duration": 2, "metrics.intervals": 1}
        simulate(load_scenario("classroom", keys))
        progress(done / len(models))


def serve(listener: socket.socket, headless: bool = False) -> None:
    """Serve the lab until Ctrl+C ends the process. Unless `headless`, open it in the browser."""
    import marimo
    import uvicorn

    page = str(Path(__file__).with_name("app.py"))
    lab = marimo.create_asgi_app(quiet=True).with_app(path="", root=page).build()
    config = uvicorn.Config(_own_pages_only(lab), log_level="warning", timeout_graceful_shutdown=1)
    if not headless:
        webbrowser.open(address(listener))
    # A plain exit would wait for ever on the threads that marimo keeps for each visitor.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    uvicorn.Server(config).run([listener])


def _own_pages_only(lab: Any) -> Any:
    """Turn away requests that another web site makes through the user's browser."""
    from starlette.datastructures import Headers
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.responses import PlainTextResponse

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        headers = Headers(raw=scope.get("headers", []))
        is_own = headers.get("origin") in (None, f"http://{headers.get('host')}")
        refusal = PlainTextResponse("The lab answers only its own page.", 403)
        await (lab if is_own else refusal)(scope, receive, send)

    return TrustedHostMiddleware(guarded, [HOST, "localhost"])


class _Indifferent:
    """Stands in for a student's model, whose adapter has kernels to compile too."""

    def __init__(self, me: object) -> None:
        pass

    def assess(self, *_: object) -> float:
        return 0.5

    def learn(self, *_: object) -> None:
        pass
