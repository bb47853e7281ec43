import io
from types import SimpleNamespace
from urllib.error import URLError
from urllib.parse import urlsplit
from urllib.response import addinfourl

import pytest


@pytest.fixture
def openml(monkeypatch, tmp_path_factory):
    """Replies for scikit-learn's real fetcher, as bytes or an error by path. It is else offline."""
    replies = {}

    def urlopen(request):
        reply = replies.get(urlsplit(request.full_url).path, URLError("no route"))
        if isinstance(reply, Exception):
            raise reply
        return addinfourl(io.BytesIO(reply), {}, request.full_url)

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", urlopen)
    monkeypatch.setattr("sklearn.datasets._openml.time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path_factory.mktemp("openml")))
    return replies
