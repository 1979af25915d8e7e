"""What programs write is kept, and what they start ends with the run."""

import gc
import gzip
import logging
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
import zipfile

import pytest
from support import flood_sum, survivors

import vicinal
from vicinal.orchestrator.deploy.local import LocalDeployment
from vicinal.transport.channel import DescriptorChannel


def test_files_left_open_are_written_whole(mode, tmp_path):
    async def program(node):
        text = open(tmp_path / f"{node.id}.txt", "w")  # noqa: SIM115
        packed = gzip.open(tmp_path / f"{node.id}.gz", "wt")  # noqa: SIM115
        archive = zipfile.ZipFile(tmp_path / f"{node.id}.zip", "w")
        vars(os).setdefault("kept_open", []).append((text, packed, archive))
        text.write("one")
        packed.write("two")
        archive.writestr("three", "")

    vicinal.run("path:2", program, mode=mode)
    assert (tmp_path / "1.txt").read_text() == "one"
    assert gzip.decompress((tmp_path / "1.gz").read_bytes()) == b"two"
    with zipfile.ZipFile(tmp_path / "1.zip") as archive:
        assert archive.namelist() == ["three"]


def test_logging_reaches_the_callers_handlers(placement, caplog):
    async def program(node):
        log = logging.getLogger("proto")
        log.debug("too fine")
        log.info("vertex %d", node.id, extra={"sensor": node.id})
        try:
            raise KeyError(node.id)
        except KeyError:
            log.exception("failed")

    caplog.set_level(logging.INFO, "proto")
    vicinal.run("path:2", program, **placement)
    assert sorted(caplog.messages) == ["failed", "failed", "vertex 0", "vertex 1"]
    assert sorted(r.sensor for r in caplog.records if r.levelname == "INFO") == [0, 1]
    assert "KeyError: 1" in caplog.text


def test_children_end_with_the_run_and_the_callers_do_not(placement):
    async def program(node):
        await node.exchange()
        return subprocess.Popen(["sleep", "100"], start_new_session=node.id == 1).pid

    with vicinal.Network("path:2", program, **placement) as net:
        own = subprocess.Popen(["sleep", "100"])
        pids = net.finish().results.values()
    with own:
        spared = own.poll() is None
        own.kill()
    assert spared and not survivors(pids)


def test_threads_end_with_a_run_in_the_callers_process():
    def tick():
        while True:
            time.sleep(0.01)

    async def program(node):
        threading.Thread(target=tick, name="ticking").start()

    vicinal.run("path:2", program, workers=0)
    assert "ticking" not in [thread.name for thread in threading.enumerate()]


def test_a_program_that_catches_everything_still_ends(placement):
    async def program(node):
        while True:
            try:  # noqa: SIM105
                await node.exchange(1)
            except BaseException:
                pass

    assert vicinal.run("path:2", program, rounds=3, **placement).unfinished == [0, 1]
    assert "vicinal" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("trace", [False, True])
def test_a_dropped_run_is_freed_without_the_collector(placement, trace):
    async def program(node):
        return node.rng.random(10)

    gc.disable()
    try:
        result = weakref.ref(vicinal.run("path:2", program, trace=trace, **placement).results[0])
        assert result() is None
    finally:
        gc.enable()


SUSPENDED = """
import vicinal
async def program(node):
    await node.exchange()
    print("waiting")
    with open("pipe") as pipe:
        return pipe.read()
print(vicinal.run("path:1", program, round_timeout=1.5).results)
"""


def test_time_in_which_the_machine_was_suspended_does_not_count(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    command = [sys.executable, "-u", "-c", SUSPENDED]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as launcher:
        assert "waiting" in launcher.stdout.readline()
        with open(tmp_path / "pipe", "w") as pipe:
            launcher.send_signal(signal.SIGSTOP)
            time.sleep(2)  # the suspension itself
            launcher.send_signal(signal.SIGCONT)
            time.sleep(0.2)  # and the rest of the round
            pipe.write("done")
        assert launcher.stdout.read() == "{0: 'done'}\n"


def test_a_default_socket_timeout_in_the_caller_changes_nothing(tmp_path):
    script = """
import socket, support, vicinal
socket.setdefaulttimeout(30)
for options in support.PLACEMENTS.values():
    print(vicinal.run("path:2", support.flood_sum, params={"rounds": 1}, **options).results)
"""
    folder = os.path.dirname(flood_sum.__code__.co_filename)
    output = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
    assert output == "{0: 2, 1: 2}\n" * 4


def test_a_socket_sent_to_the_fork_server_stays_open_until_it_is_answered(monkeypatch):
    """macOS discards a socket in flight once its sender has closed it."""
    sent, send_with = [], DescriptorChannel.send_with

    def note(self, payload, descriptors):
        sent.append((descriptors[0], os.fstat(descriptors[0]).st_ino))
        send_with(self, payload, descriptors)

    monkeypatch.setattr(DescriptorChannel, "send_with", note)
    deployment = LocalDeployment([], lambda: None)
    [(descriptor, inode)] = sent
    assert os.fstat(descriptor).st_ino == inode
    deployment.close()
