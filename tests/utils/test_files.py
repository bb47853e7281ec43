import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from elmx._utils.files import replacing, write_atomically

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and modes")


def test_a_failure_leaves_the_old_file_and_the_signals_as_they_were(tmp_path):
    before, path = signal.getsignal(signal.SIGTERM), tmp_path / "file"
    with ThreadPoolExecutor(1) as other:
        other.submit(write_atomically, path, b"ol", b"d").result()
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        assert draft.parent == tmp_path.resolve()
        write_atomically(draft, b"new")
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), path.read_bytes()) == (["file"], b"old")
    assert signal.getsignal(signal.SIGTERM) == before


@posix_only
def test_a_link_stays_and_a_private_file_stays_private(tmp_path):
    path, link, usual = (tmp_path / name for name in ("file", "link", "usual"))
    write_atomically(path, b"old")
    usual.touch()
    assert path.stat().st_mode == usual.stat().st_mode
    path.chmod(0o400)
    link.symlink_to(path)
    with replacing(link) as draft:
        assert not draft.stat().st_mode & 0o077
        draft.write_bytes(b"new")
    assert link.is_symlink()
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o400)


@pytest.mark.parametrize("name", ["", "/new/", "/missing/file"])
def test_what_cannot_be_a_file_is_refused_by_its_own_name(tmp_path, name):
    with pytest.raises(OSError, match="folder") as refusal:
        write_atomically(f"{tmp_path}{name}", b"")
    assert (refusal.value.filename, os.listdir(tmp_path)) == (f"{tmp_path}{name}", [])


@posix_only
def test_kill_during_a_save_leaves_only_the_old_file(tmp_path):
    code = """if True:
        import os, signal, elmx
        from elmx._utils.files import replacing
        model = elmx.ELMRegressor().fit([[0], [1], [2]], [0, 1, 2])
        with replacing("kept") as draft:
            if os.fork() == 0:
                signal.raise_signal(signal.SIGTERM)
            os.wait()
        os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)
        with replacing("model") as draft:
            elmx.save(model, draft)
    """
    (tmp_path / "model").write_text("old")
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGTERM
    assert sorted(os.listdir(tmp_path)) == ["kept", "model"]
    assert (tmp_path / "model").read_text() == "old"
