"""Starts the node of evm.toml for each line of input, and has it die by SIGKILL at the moment that the line names.

"steps N" is just before its Nth change to a file or to the database, "seconds T" is after that long, and "never"
ends when input does. Each node is a fork of this process, so that fifty of them cost only one start-up.
"""

import itertools
import os
import signal
import sqlite3
import sys
import threading

from evm_adapters.configuration import load_configuration
from evm_adapters.hospital.node.service import run_node
from evm_adapters.hospital.workspace import Workspace

FILE_CHANGES = {"os.rename", "os.remove", "os.mkdir", "tempfile.mkstemp"}
DATABASE_CHANGES = ("INSERT", "UPDATE", "DELETE", "REPLACE", "COMMIT")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_at_step(last):
    steps, connect = itertools.count(1), sqlite3.connect

    def step(is_change):
        if is_change and next(steps) == last:
            die()

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(lambda statement: step(statement.startswith(DATABASE_CHANGES)))
        return connection

    sqlite3.connect = traced
    sys.addaudithook(lambda event, arguments: step(event in FILE_CHANGES))


def serve(when, amount="0"):
    stop = threading.Event()
    if when == "steps":
        die_at_step(int(amount))
    elif when == "seconds":
        threading.Timer(float(amount), die).start()
    else:
        threading.Thread(target=lambda: (sys.stdin.read(), stop.set())).start()
    run_node(Workspace(load_configuration()), stop)


if __name__ == "__main__":
    import evm_adapters.dicom.report
    import evm_adapters.pacs.dimse
    import evm_adapters.sources.stored.dicom  # noqa: F401

    while line := sys.stdin.readline():
        if not (child := os.fork()):
            serve(*line.split())
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
