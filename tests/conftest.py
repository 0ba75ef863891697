import os

os.environ.setdefault("ADC_VERIFY", "1")
os.environ["ADC_CACHE_DIR"] = ""  # never the user's own cache

import pytest  # noqa: E402


@pytest.fixture(params=["native", "python"])
def backend(request, monkeypatch):
    """Runs a test on each back end, as the default one."""
    monkeypatch.setenv("ADC_BACKEND", request.param)
    return request.param
