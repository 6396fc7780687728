"""All that goes wrong. Each fault is a process of its own, so any may overlap any other."""

from collections import Counter
from contextlib import contextmanager

from .phones import NEIGHBOUR
from .site import CAMERAS, RULES
from .timeline import sleep

FATAL = ("kill", "power_cut", "kill_at_a_write", "power_cut_at_a_write", "stop")
SURVIVABLE = (
    *("full_disk", "failing_disk", "slow_disk"),
    *("lost_acknowledgements", "broker_restart", "frozen_broker", "refusing_broker", "reset"),
    *("clock_step", "starvation", "stall", "worker_crash", "worker_hang"),
    *("camera_drop", "silent_camera", "blank_camera"),
    *("reload_cameras", "reload_rules", "reload_mqtt", "mistyped_reload", "pause", "acknowledge"),
    *("refusing_service", "hanging_service", "denying_service", "reload_recipients"),
)


@contextmanager
def troubled(part, trouble):
    part.troubles[trouble] += 1
    try:
        yield
    finally:
        part.troubles[trouble] -= 1


class Faults:
    """A fault returns False if it found nothing to strike, and is then not counted."""

    def __init__(self, site):
        self.deaths_at = Counter()
        """By operation and file."""
        self._site = site
        self._chance = site.chance
        self._traps = []
        site.disk.before_change = self._spring_traps

    def kill(self, cuts_power=False):
        return bool(self._site.life) and self._site.life.kill(cuts_power)

    def power_cut(self):
        return self.kill(cuts_power=True)

    def kill_at_a_write(self, cuts_power=False):
        """Most writes are the journal's, so some kills wait for one of the rarer kinds."""
        file = self._chance.choice(["", "", "sqlite", "sqlite", "temporary", "folder"])
        count = self._chance.randrange({"": 10, "sqlite": 60}.get(file, 4))
        trap = self.set_trap(file, count, cuts_power)
        sleep(60)
        self._traps = [other for other in self._traps if other is not trap]
        return trap["count"] < 0

    def power_cut_at_a_write(self):
        return self.kill_at_a_write(cuts_power=True)

    def set_trap(self, file, count, cuts_power):
        """Die after so many more changes to files with this in their names."""
        self._traps.append({"file": file, "count": count, "cuts_power": cuts_power})
        return self._traps[-1]

    def stop(self):
        return bool(self._site.life) and self._site.life.stop()

    def full_disk(self):
        self._for_a_while(self._site.disk, "full", longest=200)

    def failing_disk(self):
        self._for_a_while(self._site.disk, "failing")

    def slow_disk(self):
        self._for_a_while(self._site, "slow")

    def lost_acknowledgements(self):
        self._for_a_while(self._site.broker, "mute", longest=20)

    def broker_restart(self):
        broker = self._site.broker
        if broker.session:
            broker.session.end(sends_will=False)
        if self._chance.random() < 0.3:
            broker.retained.clear()
        self._for_a_while(broker, "down", longest=200)

    def frozen_broker(self):
        self._for_a_while(self._site.broker, "frozen")

    def refusing_broker(self):
        self._for_a_while(self._site.broker, "refusing")

    def reset(self):
        return bool(self._site.broker.session) and self._site.broker.session.end()

    def refusing_service(self):
        self._trouble_a_service("refuse", longest=300)

    def hanging_service(self):
        self._trouble_a_service("hang", longest=300)

    def denying_service(self):
        """It delivers, and says that it has not."""
        self._trouble_a_service("deny", longest=60)

    def clock_step(self):
        """Away from the true time, or back to it."""
        site = self._site
        error = self._chance.choice([0, 1, 5, 30, 3600, 40 * 86400]) * self._chance.uniform(-1, 1)
        if error < site.clock_error:
            site.checker.note_step_back(CAMERAS)
        site.clock_error, before = error, site.clock_error
        return error != before

    def starvation(self):
        self._for_a_while(self._site, "starved")

    def stall(self):
        """The main process alone gets no CPU at all."""
        return bool(self._site.life) and self._freeze(self._site.life.process)

    def worker_crash(self):
        worker = self._some_worker()
        return bool(worker) and worker.kill()

    def worker_hang(self):
        worker = self._some_worker()
        return bool(worker) and self._freeze(worker.process)

    def camera_drop(self):
        self._for_a_while(self._site.scenes[self._some_camera()], "down")

    def silent_camera(self):
        self._for_a_while(self._site.scenes[self._some_camera()], "silent")

    def blank_camera(self):
        self._for_a_while(self._site.scenes[self._some_camera()], "blank")

    def reload_cameras(self):
        """Add one, remove one, or change one so that its worker must be replaced."""
        cameras, name = self._site.cameras, self._chance.choice(CAMERAS)
        if name not in cameras:
            cameras[name] = {"alarms": dict(RULES)}
        elif len(cameras) > 1 and self._chance.random() < 0.5:
            del cameras[name]
        else:
            cameras[name]["retry_within"] = self._chance.uniform(1, 15)
        self._reload()

    def reload_rules(self):
        rules = self._site.cameras[self._some_camera()]["alarms"]
        name = self._chance.choice(sorted(RULES))
        if name not in rules:
            rules[name] = RULES[name]
        elif self._chance.random() < 0.3:
            del rules[name]
        elif name == "blind":
            rules[name] = RULES[name] | {"even_if_paused": self._chance.random() < 0.5}
        else:
            rules[name] = RULES[name] | {"for": self._chance.uniform(1, 10)}
        self._reload()

    def reload_mqtt(self):
        key, *values = self._chance.choice(
            [("payload", "json", "msgpack"), ("version", "3.1.1", "5"), ("prefix", "home", "svp")]
        )
        self._site.mqtt[key] = values[self._site.mqtt.get(key) == values[0]]
        self._reload()

    def reload_recipients(self):
        """Rename the son, or take the neighbour off or on."""
        notify = self._site.notify
        if self._chance.random() < 0.5:
            old, new = ("son", "grandson") if "son" in notify else ("grandson", "son")
            notify[new] = notify.pop(old)
        elif not notify.pop("neighbour", None):
            notify["neighbour"] = {"url": NEIGHBOUR, "daily": "20:00", "after": 10}
        self._reload()

    def mistyped_reload(self):
        with troubled(self._site, "mistyped"):
            self._reload()
            sleep(1)
        self._reload()

    def pause(self):
        camera = self._some_camera()
        is_heard = self.say(camera, "enabled/set", "OFF")
        sleep(self._duration(60))
        self.say(camera, "enabled/set", "ON")
        return is_heard

    def acknowledge(self):
        return self.say(self._some_camera(), "acknowledge", '{"name": "job", "by": "Ann"}')

    def say(self, camera, leaf, text):
        broker = self._site.broker
        broker.publish(f"{self._site.mqtt['prefix']}/cameras/{camera}/{leaf}", text.encode())
        return bool(broker.session)

    def _spring_traps(self, operation, name):
        for trap in self._traps:
            if trap["file"] in name and trap["count"] >= 0:
                trap["count"] -= 1
                if trap["count"] < 0:
                    self.deaths_at[operation, name] += 1
                    self._site.checker.trace(f"FAULT dies at: {operation} {name} {trap}")
                    self.kill(trap["cuts_power"])

    def _reload(self):
        if self._site.life:
            self._site.life.reload()

    def _some_camera(self):
        return self._chance.choice(sorted(self._site.cameras))

    def _some_worker(self):
        workers = self._site.life.workers if self._site.life else []
        return self._chance.choice([worker for worker in workers if worker.process] or [None])

    def _trouble_a_service(self, trouble, longest):
        troubles = self._chance.choice([*self._site.phones.troubles.values()])
        troubles[trouble] += 1
        sleep(self._duration(longest))
        troubles[trouble] -= 1

    def _freeze(self, process):
        process.frozen_until = self._site.timeline.now + self._duration(60)

    def _for_a_while(self, part, trouble, longest=60):
        with troubled(part, trouble):
            sleep(self._duration(longest))

    def _duration(self, longest):
        return longest ** self._chance.uniform(-0.1, 1)
