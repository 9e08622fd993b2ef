"""Python runs this as it starts. Snakemake, or a job of one CPU thread, is handed to `server.py` instead."""

import os
import sys

command = " ".join(sys.orig_argv)
is_job = sys.orig_argv[1:2] == ["-P"] and "launch.py " in command
is_plain = "--threads 1 " in command and "--gpu 1" not in command and "PMI_RANK" not in os.environ
if (is_job and is_plain) or sys.orig_argv[1:3] == ["-m", "snakemake"]:
    import json
    import socket

    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["PRELOADED_AT"])
        socket.send_fds(server, [b" "], [0, 1, 2])
        job = [os.getcwd(), dict(os.environ), sys.path, sys.orig_argv[1:]]  # noqa: PTH109
        server.sendall(json.dumps(job).encode() + b"\n")
        # A job that crashed sends no status.
        os._exit(server.recv(1) != b"\0")
