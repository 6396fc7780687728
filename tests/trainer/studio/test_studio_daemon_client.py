"""The studio reaches its own folder's daemon, and no other."""

import pytest

from boards import PASSWORD, Board, dead_camera
from stream_svp.errors import InputError
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.daemon_client import DaemonClient, NotRunning
from svp_trainer.studio.project import Project


def client_in(folder):
    return DaemonClient(project := Project(folder), ConfigFile(project))


@pytest.mark.slow
def test_only_the_daemon_of_this_file_answers_whatever_its_password(tmp_path):
    with Board(tmp_path / "home") as board:
        board.configure({"hall": dead_camera()}).start()
        client = client_in(board.folder)
        (tmp_path / "svp.toml").write_text(board.config.read_text())
        with pytest.raises(NotRunning):
            client_in(tmp_path).ask("state")

        assert client.process_id() == board.process.pid
        assert client.ask("settings")["board"] == board.address
        with pytest.raises(InputError, match="no such camera"):
            client.ask("resume", {"camera": "attic"})

        # What it would send to another user's daemon is a login that the board takes.
        assert board.ask("/api/state", **client._login(user=0)).status == 200
        assert client._login(user=54321) == {}

        board.configure({"hall": dead_camera()}, {"password": f"new {PASSWORD}"})
        assert "monitor" in client.ask("reload")["changes"]
        board.stop()
        with pytest.raises(NotRunning):
            client.ask("state")
