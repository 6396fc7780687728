"""An asyncio loop that sleeps in virtual time, and watches simulated sockets."""

import asyncio

from .timeline import sleep


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self, life, clock):
        super().__init__()
        self._life, self._clock = life, clock
        self._selector = self
        self._clock_resolution = 1e-6  # after a year, a float cannot add a nanosecond
        self._readers = {}
        self._skipped = 0.0

    def time(self):
        return self._clock.monotonic() + self._skipped

    def select(self, timeout):
        life = self._life
        if not life.is_dead:
            is_busy = timeout == 0 or self._readable()
            if life.pay_for_turn() or is_busy:
                return self._readable()
            life.note_idle()
            sleep(60 if timeout is None else timeout)
        if life.is_dead:  # nothing that it does has any effect now, so let it unwind at once
            life.unwind()
            self._skipped += 0 if self._ready else timeout or 0
        return self._readable()

    def add_reader(self, socket, callback):
        self._readers[socket] = callback

    def remove_reader(self, socket):
        self._readers.pop(socket, None)

    def remove_writer(self, socket):
        """A simulated socket takes all that it is given, so there never is one."""

    def run_in_executor(self, executor, function, *arguments):
        def work():
            if not outcome.done():
                try:
                    outcome.set_result(function(*arguments))
                except Exception as error:
                    outcome.set_exception(error)

        outcome = self.create_future()
        self.call_later(0.05, work)
        return outcome

    def _readable(self):
        return [socket for socket in self._readers if socket.is_readable]

    def _process_events(self, sockets):
        for socket in sockets:
            self.call_soon(self._read, socket)

    def _read(self, socket):
        if socket in self._readers:
            self._readers[socket]()

    def _write_to_self(self):
        self._life.wake()
