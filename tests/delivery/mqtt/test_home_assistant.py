import json
import time

from servers import HomeAssistant, free_port
from stream_svp.delivery.outbox import NEWS_FOR
from support import wait_until

FALL, ACTION, SWITCH = "binary_sensor.door_fall", "event.door_action", "switch.door_enabled"


def test_a_camera_lives_in_home_assistant(daemon, mediamtx, mosquitto, tmp_path):
    def fired():
        changes = home.changes(ACTION)
        by_time = {change["state"]: change["attributes"] for change in changes}
        return [event for event in by_time.values() if event and event.get("event_type")]

    dead = f"rtsp://127.0.0.1:{free_port()}/"
    regions = {"a": [0, 0, 1, 1], "b {{ 1 }}": [0, 0, 0.5, 1]}
    cameras = {"door": mediamtx.url, "yard": {"source": dead, "regions": regions}, "shed/#1": dead}
    with HomeAssistant(tmp_path / "home", mosquitto) as home:
        daemon.configure(cameras).start()

        wait_until(lambda: home.states(FALL)[-2:] == ["on", "off"])
        (fall, *_) = wait_until(
            lambda: [event for event in fired() if event["event_type"] == "fall"]
        )
        assert abs(sum(step["duration"] for step in fall["steps"]) - fall["duration"]) < 0.01
        assert home.states("binary_sensor.yard_a_fall")[-1] == "unavailable"
        assert {"door", "shed/#1", "binary_sensor.yard_b_1_fall"} <= set(home.registry())

        home.call("switch", "turn_off", SWITCH)
        home.wait_for(SWITCH, "off")
        home.wait_for(FALL, "unavailable")
        home.call("switch", "turn_on", SWITCH)
        home.wait_for(FALL, "off")

        del cameras["shed/#1"], regions["b {{ 1 }}"]
        daemon.configure(cameras).reload()
        wait_until(lambda: not any("shed" in name or "yard_b" in name for name in home.registry()))
        assert "binary_sensor.yard_a_fall" in home.registry()

        # A fall while the broker is away is recorded, but does not look like one that is happening.
        mosquitto.kill()
        home.wait_for(FALL, "unavailable")
        before = len(fired()), home.states(FALL).count("on")
        dates = set(home.states("sensor.door_last_fall"))
        actions = daemon.metric("svp_camera_events_total", type="action")
        wait_until(lambda: daemon.metric("svp_camera_events_total", type="action") > actions + 2)
        mediamtx.kill()
        daemon.wait_for("offline")
        daemon.kill()
        mosquitto.start()
        time.sleep(NEWS_FOR + 2)  # Home Assistant is connected again before the backlog comes
        daemon.start()
        wait_until(lambda: set(home.states("sensor.door_last_fall")) - dates - {"unknown"})
        wait_until(lambda: daemon.metric("svp_outbox_depth") == 0)
        home.wait_for(SWITCH, "on")
        assert (len(fired()), home.states(FALL).count("on")) == before

        daemon.stop()
        home.wait_for(SWITCH, "unavailable")
        assert "Invalid" not in home.log()


def test_the_blueprint_notifies_with_the_picture_and_its_buttons_work(
    daemon, mediamtx, mosquitto, tmp_path
):
    alarm, picture = "binary_sensor.door_down_alarm", "image.door_down_picture"
    inputs = {
        "alarm": alarm,
        "picture": picture,
        "acknowledge": "button.door_down_acknowledge",
        "wrong": "button.door_down_alarm_was_wrong",
        "notify": "notify.phone",
    }
    automation = {"use_blueprint": {"path": "svp/alarm-notification.yaml", "input": inputs}}
    rule = {"when": "fall", "clear_after": 600, "picture": "marked"}
    camera = {"source": mediamtx.url, "alarms": {"down": rule}, "clips": {"folder": "clips"}}
    inbox = mosquitto.subscribe()
    with HomeAssistant(tmp_path / "home", mosquitto, [automation]) as home:
        hall = {"source": f"rtsp://127.0.0.1:{free_port()}/", "model": "people"}
        daemon.configure({"door": camera, "hall": hall}).start()
        (first,) = wait_until(home.notifications)
        assert first["data"]["image"] == f"/api/image_proxy/{picture}"
        assert "door down" in first["message"]
        assert home.image(picture) == inbox.payloads("svp/cameras/door/alarm_picture/down")[-1]
        assert "on" in home.states("binary_sensor.door_motion")
        assert home.states("sensor.door_last_motion")[-1].startswith("20")

        # It stays on while the camera is blind, and a restart announces it as a present one.
        mediamtx.kill()
        home.wait_for(FALL, "unavailable")
        assert (home.states(alarm)[-1], len(home.notifications())) == ("on", 1)
        assert {"sensor.hall_people", "binary_sensor.hall_fallen_alarm"} <= set(home.registry())
        daemon.kill()
        home.wait_for(alarm, "unavailable")
        daemon.start()
        second = wait_until(lambda: home.notifications()[1:])[0]
        assert second["data"]["tag"] == first["data"]["tag"]

        answers = {action["title"]: action["action"] for action in first["data"]["actions"]}
        home.call("event", "mobile_app_notification_action", answers["False alarm"])
        home.wait_for(alarm, "off")
        assert [event["reason"] for event in inbox.events("cleared")] == ["wrong"]
        table = (daemon.folder / "clips" / inbox.events("alarm")[0]["clip"]).with_suffix(".csv")
        wait_until(lambda: ",fall" not in table.read_text())

        mediamtx.start()
        daemon.configure({"door": camera | {"alarms": {"down": rule | {"when": "walk"}}}}).reload()
        home.wait_for(alarm, "on")
        home.call("event", "mobile_app_notification_action", answers["Acknowledge"])
        home.wait_for(alarm, "off")
        assert inbox.events("cleared")[-1]["reason"] == "acknowledged"
        home.call("button", "press", "button.door_missed_sit")
        wait_until(lambda: "missed sit" in daemon.log())
        assert "Invalid" not in home.log()


def test_the_blueprint_can_wake_a_muted_phone_and_its_tag_fits_an_iphone(mosquitto, tmp_path):
    """The two long names differ only in the middle."""
    names = [f"{'ground_floor_' * 5}{side}{'_of_the_house' * 5}_fallen" for side in ("a", "b")]
    inputs = [{"alarm": f"binary_sensor.{name}", "message": name} for name in [*names, "down"]]
    inputs[-1]["critical"] = False
    path, phone = "svp/alarm-notification.yaml", {"notify": "notify.phone"}
    automations = [{"use_blueprint": {"path": path, "input": given | phone}} for given in inputs]
    with HomeAssistant(tmp_path / "home", mosquitto, automations) as home:
        mosquitto.publish("alarm", "ON", "-r")
        for name in [*names, "down"]:
            config = json.dumps({"name": name, "state_topic": "alarm"})
            mosquitto.publish(f"homeassistant/binary_sensor/{name}/config", config, "-r")
        wait_until(lambda: len(home.notifications()) == 3)
        sent = {note["message"]: note["data"] for note in home.notifications()}

    assert len({data["tag"] for data in sent.values()}) == 3
    assert all(len(data["tag"].encode()) <= 64 for data in sent.values())
    fallen, down = sent[names[0]], sent["down"]
    assert (fallen["channel"], fallen["push"]["sound"]["critical"]) == ("alarm_stream", 1)
    assert "channel" not in down
    assert down["push"] == {"interruption-level": "time-sensitive"}
