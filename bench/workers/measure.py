"""Usage: measure.py REPORT SECONDS COMMAND... Runs a command, and writes its times and peak memory to REPORT as JSON.

It is killed after SECONDS, unless that is 0.

A child's peak memory starts at its parent's, so engines are started from this small process and not the harness.
"""

import json
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

STOPPED = 124


def main() -> int:
    start = time.perf_counter()
    with subprocess.Popen(sys.argv[3:], stdout=subprocess.PIPE, bufsize=0) as process:

        def stop(*_: object) -> None:
            process.kill()
            sys.exit(STOPPED)

        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, float(sys.argv[2]))
        assert process.stdout is not None
        first = process.stdout.read(1)
        first_output = time.perf_counter() - start
        sys.stdout.buffer.write(first + process.stdout.read())
    report = {
        "first_output_seconds": first_output,
        "process_seconds": time.perf_counter() - start,
        "peak_memory_bytes": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024,
    }
    Path(sys.argv[1]).write_text(json.dumps(report))
    return process.returncode


if __name__ == "__main__":
    sys.exit(main())
