"""Putting the table on a local port."""

import errno
import socket

import uvicorn

from dominoes_env import InputError
from dominoes_env.checks.values import whole
from dominoes_training.web.app import create_app
from dominoes_training.web.background import Background
from dominoes_training.web.lobby import Lobby

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """A socket listening on this computer alone. Port 0 takes any free one."""
    try:
        listener = socket.create_server((HOST, whole("--port", port, 0, 65535)))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cause = f"is in use. If a table is already running, open http://{HOST}:{port}/"
        else:
            cause = f"cannot be opened ({error.strerror})"
        raise InputError(
            f"Port {port} {cause}\nChoose another with --port N, or any free one with --port 0."
        ) from None
    # Connections inherit this. Without it each reply waits on a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class TableServer(uvicorn.Server):
    """A server to `run` on a socket from `listen`. It closes without waiting for a bot."""

    def __init__(self, lobby: Lobby) -> None:
        self._background = Background()
        config = uvicorn.Config(
            create_app(lobby, self._background),
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=5,  # for a request that never finishes arriving
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._background.close()
        await super().shutdown(sockets)
