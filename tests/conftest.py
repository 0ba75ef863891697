import os

os.environ.setdefault("ADC_VERIFY", "1")

import pytest  # noqa: E402


@pytest.fixture(params=["native", "python"])
def backend(request, monkeypatch):
    """Runs a test on each back end, as the default one."""
    monkeypatch.setenv("ADC_BACKEND", request.param)
    return request.param
