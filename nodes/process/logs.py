"""Carries what programs log to the handlers in the launcher."""

import logging
from collections.abc import Callable
from typing import Any

from vicinal.nodes.state.copies import ATOMS

Levels = dict[str, int]  # by the logger's name; the root's is ""


def levels() -> Levels | None:
    """In the launcher. None if it has no handlers, which leaves a program free to set its own."""
    loggers = _loggers()
    handlers = (handler for logger in loggers.values() for handler in logger.handlers)
    if all(isinstance(handler, logging.NullHandler) for handler in handlers):
        return None
    return {name: logger.level for name, logger in loggers.items() if logger.level or not name}


def handle(fields: dict[str, Any]) -> None:
    """In the launcher, as if it had been logged there."""
    record = logging.makeLogRecord(fields)
    if record.levelno > logging.root.manager.disable:
        logging.getLogger(record.name).handle(record)


class Forwarder(logging.Handler):
    """In a worker. It replaces the handlers that imports set up, which the launcher has too."""

    def __init__(self, levels: Levels, send: Callable[[dict[str, Any]], None]) -> None:
        super().__init__()
        self._send = send
        for logger in _loggers().values():
            logger.handlers, logger.propagate, logger.level = [], True, logging.NOTSET
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
        logging.root.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.format(record)  # which sets `message` and `exc_text`
        except Exception:
            return self.handleError(record)
        fields = vars(record) | {"msg": record.message, "args": None, "exc_info": None}
        self._send(
            {k: v if type(v) in ATOMS - {complex, range} else repr(v) for k, v in fields.items()}
        )


def _loggers() -> dict[str, logging.Logger]:
    named = list(logging.root.manager.loggerDict.items())
    return {"": logging.root} | {n: item for n, item in named if isinstance(item, logging.Logger)}
