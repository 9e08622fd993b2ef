"""python server.py LAUNCHER   runs Snakemake and its jobs in forks of itself, until its input is closed.

A toy job or a dry run spends most of its time importing libraries, and the tests run hundreds. This process
imports them once. It imports nothing of lae21, so each job still loads the code under test, in a
process of its own. `sitecustomize.py` sends the jobs here.
"""

import atexit
import gc
import json
import os
import runpy
import select
import signal
import socket
import sys
import traceback
from importlib import import_module

LIBRARIES = """
    flax.linen h5py jinja2 matplotlib.backends.backend_agg matplotlib.figure numba optax
    pydantic.type_adapter scipy.fft scipy.integrate scipy.interpolate scipy.ndimage scipy.optimize
    scipy.sparse scipy.special snakemake.cli
"""


def run_job(connection):
    """Become the process that connected, with its streams, folder, environment and command."""
    streams = socket.recv_fds(connection, 1, 3)[1]
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    folder, environment, sys.path[:], (flag, *sys.argv) = json.loads(
        connection.makefile().readline()
    )
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    try:
        (runpy.run_module if flag == "-m" else runpy.run_path)(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
        return int(bool(stop.code))
    finally:
        atexit._run_exitfuncs()
    return 0


def main():
    del sys.path[0]  # Or this folder's files could hide a library's.
    gc.disable()
    runpy.run_path(sys.argv[1])["prepare"](threads=1, on_gpu=False)
    for library in LIBRARIES.split():
        import_module(library)
    import_module("numba.core.registry").cpu_target.target_context.refresh()
    gc.freeze()
    gc.enable()
    listener = socket.socket(fileno=int(os.environ["LISTENER"]))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection = listener.accept()[0]
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            try:
                status = run_job(connection)
                sys.stdout.flush()
                connection.sendall(bytes([status]))
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        connection.close()


if __name__ == "__main__":
    main()
