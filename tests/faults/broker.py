"""A small broker of MQTT 5 and 3.1.1, and the network to it. The real client talks to it."""

import re
from collections import Counter, deque

CONNECT, CONNACK, PUBLISH, PUBACK, SUBSCRIBE, SUBACK = 1, 2, 3, 4, 8, 9
PINGREQ, PINGRESP, DISCONNECT = 12, 13, 14
RECEIVE_MAXIMUM = 8

_QUOTA_EXCEEDED = b"\x97"
_HANG_UP = None


class Broker:
    def __init__(self, timeline, chance, subscriber):
        self.timeline = timeline
        self.chance = chance
        self.subscriber = subscriber
        self.retained = {}
        self.session = None
        self.dialled = 0
        self.troubles = Counter()
        """How many faults keep it `down`, `frozen`, `refusing`, or `mute` (answers are lost)."""

    def dial(self, life):
        if self.troubles["down"] or life.is_dead:
            raise ConnectionRefusedError("Connection refused")
        self.dialled += 1
        return Socket(self, life)

    def publish(self, topic, payload, retain=False):
        if retain and payload:
            self.retained[topic] = payload
        elif retain:
            self.retained.pop(topic, None)
        self.subscriber.receive(topic, payload)
        if self.session:
            self.session.offer(topic, payload, is_replay=False)


class Wire:
    """One way of a TCP connection: in order, and after a delay."""

    def __init__(self, broker, deliver):
        self._broker = broker
        self._deliver = deliver
        self._packets = deque()

    def send(self, packet):
        self._packets.append(packet)
        if len(self._packets) == 1:
            self._arrive_in(self._broker.chance.choice([0.001, 0.001, 0.01, 0.1]))

    def _arrive_in(self, seconds):
        self._broker.timeline.at(self._broker.timeline.now + seconds, self._arrive)

    def _arrive(self):
        if self._broker.troubles["frozen"]:
            self._arrive_in(1)
            return
        packets, self._packets = self._packets, deque()
        for packet in packets:
            self._deliver(packet)


class Socket:
    """The daemon's end."""

    def __init__(self, broker, life):
        self._life = life
        self._received = bytearray()
        self._is_closed = self._has_ended = False
        self._wire = Wire(broker, Session(broker, Wire(broker, self._take)).take)

    @property
    def is_readable(self):
        return bool(self._received) or self._has_ended

    def send(self, packet):
        if not (self._life.is_dead or self._is_closed):
            self._wire.send(bytes(packet))
        return len(packet)

    def recv(self, size):
        if not self.is_readable:
            raise BlockingIOError
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def close(self):
        if not (self._is_closed or self._life.lost_power):
            self._wire.send(_HANG_UP)
        self._is_closed = True

    def fileno(self):
        return -1 if self._is_closed else 3

    def setblocking(self, _):
        pass

    def setsockopt(self, *_):
        pass

    def _take(self, packet):
        self._has_ended |= packet is _HANG_UP
        self._received += packet or b""
        self._life.wake()


class Session:
    """The broker's end."""

    def __init__(self, broker, wire):
        self._broker = broker
        self._wire = wire
        self._number = broker.dialled
        self._is_open = True
        self._is_mute = False
        self._will = None
        self._filters = []
        self._heard_at = self._patience = 0.0
        self._properties = b""
        """An empty list of them, in MQTT 5."""

    def end(self, sends_will=True):
        if self._is_open:
            self._is_open = False
            self._send(_HANG_UP)
            if self._broker.session is self:
                self._broker.session = None
            if self._will and sends_will:
                self._broker.publish(*self._will)

    def offer(self, topic, payload, is_replay):
        if any(pattern.fullmatch(topic) for pattern in self._filters):
            name = topic.encode()
            body = len(name).to_bytes(2) + name + self._properties + payload
            self._answer(PUBLISH, body, flags=is_replay)

    def take(self, packet):
        # A real broker accepts connections in order, which wires with random delays do not give.
        is_overtaken = not self._patience and self._number < self._broker.dialled
        if packet is _HANG_UP or is_overtaken or self._broker.troubles["down"]:
            self.end()
        if not self._is_open:
            return
        self._heard_at = self._broker.timeline.now
        kind, fields = packet[0] >> 4, _Fields(packet, bool(self._properties))
        if kind == CONNECT:
            self._connect(fields)
        elif kind == PUBLISH:
            self._publish(fields, retain=bool(packet[0] & 1))
        elif kind == SUBSCRIBE:
            self._subscribe(fields)
        elif kind == PINGREQ:
            self._answer(PINGRESP, b"")
        else:
            assert kind == DISCONNECT, f"an unknown packet: {packet}"
            self.end(sends_will=False)

    def _connect(self, fields):
        fields.text()
        version, flags = fields.take(2)
        fields.has_properties = version == 5
        self._properties = b"\0" * fields.has_properties
        self._patience = 1.5 * int.from_bytes(fields.take(2))
        fields.skip_properties()
        fields.text()
        if flags & 0x04:
            fields.skip_properties()
            self._will = fields.text().decode(), fields.text(), bool(flags & 0x20)
        if self._broker.session:  # there is one client, so this is its earlier connection
            self._broker.session.end()
        self._broker.session = self
        limits = b"\x03\x21" + RECEIVE_MAXIMUM.to_bytes(2)
        self._answer(CONNACK, b"\0\0" + limits * fields.has_properties)
        self._check_alive()

    def _publish(self, fields, retain):
        topic, number = fields.text().decode(), fields.take(2)
        fields.skip_properties()
        broker = self._broker
        if broker.troubles["refusing"] and self._properties and broker.chance.random() < 0.5:
            self._answer(PUBACK, number + _QUOTA_EXCEEDED)
        else:
            broker.publish(topic, fields.rest, retain)
            self._answer(PUBACK, number)

    def _subscribe(self, fields):
        number = fields.take(2)
        fields.skip_properties()
        pattern = re.compile(fields.text().decode().replace("+", "[^/]+"))
        self._filters.append(pattern)
        self._answer(SUBACK, number + self._properties + b"\0")
        for topic, payload in self._broker.retained.items():
            if pattern.fullmatch(topic):
                self.offer(topic, payload, is_replay=True)

    def _check_alive(self):
        timeline = self._broker.timeline
        if timeline.now >= self._heard_at + self._patience:
            self.end()
        elif self._is_open:
            timeline.at(self._heard_at + self._patience, self._check_alive)

    def _answer(self, kind, body, flags=0):
        size = len(body)
        length = [size] if size < 128 else [size & 0x7F | 0x80, size >> 7]
        self._send(bytes([kind << 4 | flags, *length]) + body)

    def _send(self, packet):
        self._is_mute |= self._broker.troubles["mute"] > 0  # TCP cannot go on past a hole
        if not self._is_mute:
            self._wire.send(packet)


class _Fields:
    def __init__(self, packet, has_properties):
        self.rest = packet[1:]
        self.has_properties = has_properties
        self._number()

    def take(self, size):
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def text(self):
        return self.take(int.from_bytes(self.take(2)))

    def skip_properties(self):
        if self.has_properties:
            self.take(self._number())

    def _number(self):
        (byte,) = self.take(1)
        return byte if byte < 0x80 else byte & 0x7F | self._number() << 7
