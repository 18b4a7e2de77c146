"""What the long runs share: a gateway of their own, and their verdict."""

import contextlib
import os
import sys
import tempfile

from harness import Gateway

MIB = 1 << 20


@contextlib.contextmanager
def own_gateway(*flags, **options):
    with tempfile.TemporaryDirectory(prefix="quern-soak-") as folder:
        gateway = Gateway(folder, *flags, **options).start()
        try:
            yield gateway
        except BaseException:
            print(*gateway.log.read_text().splitlines()[-20:], sep="\n", file=sys.stderr)
            raise
        finally:
            gateway.stop()


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def conclude(misses):
    print(f"\n{len(os.sched_getaffinity(0))} cores, load average {os.getloadavg()[1]:.1f}")
    sys.exit("\n".join(f"MISSED: {miss}" for miss in misses) or None)
