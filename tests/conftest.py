"""Makes a sanitizer's report fail the run, whichever of our processes it came from."""

import os

import pytest


def fail_on_reports(folder):
    reports = []
    for path in sorted(folder.iterdir()):
        text = path.read_text(errors="replace")
        # A worker opens its file in advance.
        if text or not os.path.exists(f"/proc/{path.suffix[1:]}"):
            path.unlink()
        # Each report ends in a summary. A mere warning, such as for an allocation that failed, has none.
        if "SUMMARY: " in text:
            reports.append(f"{path.name}:\n{text}")
    if reports:
        pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture(scope="session", autouse=True)
def sanitizer_folder(tmp_path_factory):
    """Where the reports go. It outlasts the shared gateway, whose leaks show only as it stops."""
    folder = tmp_path_factory.mktemp("sanitizers")
    options = f"log_path='{folder}/report':log_exe_name=1:print_summary=1:print_suppressions=0"
    with pytest.MonkeyPatch.context() as patch:
        # With GCC, UBSan's full text goes to standard error regardless, and only its summary to the file.
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
            patch.setenv(name, f"{options}:{os.environ.get(name, '')}")
        # GLib's own allocator would hide leaks and overruns in its containers.
        patch.setenv("G_SLICE", "always-malloc")
        yield folder
    fail_on_reports(folder)


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_folder):
    yield
    fail_on_reports(sanitizer_folder)
