"""Ray and Dask, each started with its defaults."""

import contextlib
import os
import tempfile
from pathlib import Path


@contextlib.contextmanager
def ray_at_home():
    """Yields the module. These settings keep it from looking for an outward address, sending usage reports,
    and asking cloud metadata services where it is. None of them bears on how it runs a task."""
    with tempfile.TemporaryDirectory(prefix="quern-bench-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(HOME=home, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
        import ray

        try:
            yield ray
        finally:
            ray.shutdown()


@contextlib.contextmanager
def running_ray():
    """Yields its name and the module."""
    with ray_at_home() as ray:
        ray.init()
        yield f"Ray {ray.__version__}", ray


@contextlib.contextmanager
def running_dask():
    """Yields its name and a client."""
    import distributed

    with distributed.Client() as client:
        yield f"Dask {distributed.__version__}", client
