"""All that the launcher asks of Dask, and the one place that uses its private parts."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from distributed import Client

from vicinal.errors import InputError
from vicinal.orchestrator.deploy.cluster.dask_worker import attendant, start_agent
from vicinal.orchestrator.deploy.cluster.protocol import Contact
from vicinal.orchestrator.deploy.cluster.worker_info import WorkerInfo, check_versions, survey

_CONNECT_S = 5
_ANSWER_S = 20
_CLOSE_S = 2


class Scheduler:
    def __init__(self, cluster: Any, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._client: Any = _client_for(cluster, cleanup)
        self._address = self._client.scheduler.address

    def workers(self) -> dict[str, WorkerInfo]:
        """By address, in the order of addresses: workers of one computer come together."""
        surveys = self._run(survey, None)
        if not surveys:
            raise InputError(
                f"the Dask scheduler at {self._address} has no workers; start some with "
                "`dask worker`, or wait for them with `client.wait_for_workers`"
            )
        for name, found in surveys.items():
            check_versions(name, found)
        return dict(sorted(surveys.items()))

    def start_agents(self, workers: list[str], trusted: str) -> list[Contact]:
        """Started out of band, so that they need not queue behind the cluster's other work."""
        contacts = self._run(start_agent, workers, trusted)
        for name, contact in contacts.items():
            # A worker with a task is neither retired by adaptive scaling nor counted as idle.
            task = self._client.submit(
                attendant(contact.address[1]), workers=[name], pure=False, retries=0
            )
            self._cleanup.callback(task.release)
        return [contacts[name] for name in workers]

    def _run(self, function: Callable[..., Any], workers: list[str] | None, *arguments: Any) -> Any:
        try:
            answers = self._client.run(
                function, *arguments, workers=workers, on_error="return", callback_timeout=_ANSWER_S
            )
        except OSError as error:
            raise InputError(
                f"the Dask scheduler at {self._address}, or one of its workers, does not answer "
                f"({error})"
            ) from None
        for name, answer in answers.items():
            if isinstance(answer, ImportError):
                raise InputError(
                    f"the Dask worker {name} needs Vicinal with its cluster extra "
                    f"(pip install '.[cluster]' in a clone): {answer}"
                )
            if isinstance(answer, Exception):
                raise InputError(f"the Dask worker {name} cannot be used: {answer!r}")
        return answers


def _client_for(cluster: Any, cleanup: ExitStack) -> Client:
    if isinstance(cluster, Client):
        if cluster.status != "running" or cluster.scheduler is None:
            raise InputError(f"cluster: this Dask client is {cluster.status}")
        if not cluster.asynchronous:
            return cluster
        address = cluster.scheduler.address
    else:
        address = getattr(cluster, "scheduler_address", cluster)
    if not isinstance(address, str) or not address:
        raise InputError(
            "cluster must be a Dask scheduler's address, such as 'tcp://scheduler:8786', a "
            f"distributed.Client or a Dask cluster; got {cluster!r}"
        )
    security = getattr(cluster, "security", None)
    # A client that fails to connect must be closed too: left to the collector, it can deadlock.
    client = Client.__new__(Client)
    cleanup.callback(_close, client)
    try:
        Client.__init__(
            client, address, timeout=_CONNECT_S, security=security, set_as_default=False
        )
    except Exception as error:  # Dask has no class of its own for a bad address or a bad answer
        cause = error.__cause__ or error
        reason = str(cause).rpartition(">: ")[2] or type(cause).__name__
        raise InputError(f"cannot reach a Dask scheduler at {address!r}: {reason}") from None
    return client


def _close(client: Client) -> None:
    """The scheduler may be what was lost; the run's own error has said so."""
    log = logging.getLogger("distributed.client")

    def no_traceback(record: logging.LogRecord) -> bool:
        return not record.exc_info

    log.addFilter(no_traceback)
    try:
        with suppress(OSError, AttributeError):  # it may be only half made
            client.close(timeout=_CLOSE_S)
        with suppress(AttributeError):
            client._loop_runner.stop()  # `close` leaves this thread if it never connected
    finally:
        log.removeFilter(no_traceback)
