"""A lake on a disk that a test can fill."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.command import Lakelet

PAGE = 4096
MOUNT = 'mount -t tmpfs -o size=4m none "$1" && echo mounted && exec cat'


class Prefixed(Lakelet):
    prefix = ()

    def command(self, *options):
        return [*self.prefix, *super().command(*options)]


@contextmanager
def small_disk(binary, folder):
    """Gives the command, and `leave(pages)`, which fills the disk but for so many, or with None frees it.

    The disk is a tmpfs in a mount namespace. Where those are not allowed, a limit on each file's size stands in.
    """
    lakelet = Prefixed(binary, folder / "lake")
    has_tools = shutil.which("unshare") and shutil.which("nsenter")
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, "sh", folder] if has_tools else ["true"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:

        def fill(pages):
            filler = Path(f"/proc/{holder.pid}/root{folder}/filler")
            filler.write_bytes(b"")
            if pages is not None:
                filler.write_bytes(bytes((os.statvfs(filler).f_bavail - pages) * PAGE))

        def limit(pages):
            lakelet.prefix = () if pages is None else ("sh", "-c", f'ulimit -f {pages} && exec "$@"', "sh")

        is_mounted = holder.stdout.readline()
        if is_mounted:
            lakelet.prefix = ("nsenter", "--target", str(holder.pid), "--user", "--mount", "--preserve-credentials")
        yield lakelet, fill if is_mounted else limit
