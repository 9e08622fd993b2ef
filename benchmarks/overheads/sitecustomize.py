"""Sample a job's stack, and note on what its CPU time goes. Python imports this as it starts."""

import atexit
import json
import os
import signal
import sys
import time
import traceback
from pathlib import Path

# The functions under which numba and JAX trace and compile, or load what they compiled before.
COMPILERS = {"_compile_for_args", "cache_miss", "eval_shape"}


def sample(number=None, frame=None):
    codes = [each.f_code for each, _ in traceback.walk_stack(frame)] if frame else []
    kind = "work"
    if any(code.co_name in COMPILERS for code in codes):
        kind = "compilation"
    elif any(code.co_name == "_find_and_load" for code in codes):
        kind = "imports"
    seconds[kind] += time.process_time() - sum(seconds.values())


def report():
    signal.setitimer(signal.ITIMER_PROF, 0)
    sample()
    with Path(os.environ["LAE21_OVERHEADS"]).open("a", encoding="utf-8") as stream:
        print(json.dumps([json.loads(sys.orig_argv[4])["stage"], seconds]), file=stream)


if any(word.endswith("launch.py") for word in sys.orig_argv):
    seconds = {"imports": time.process_time(), "compilation": 0.0, "work": 0.0}
    signal.signal(signal.SIGPROF, sample)
    signal.siginterrupt(signal.SIGPROF, False)
    signal.setitimer(signal.ITIMER_PROF, 0.02, 0.02)
    atexit.register(report)
