"""Start the workers and the publisher, and stop them in the right order."""

import asyncio
import logging
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from stream_svp import urls
from stream_svp.daemon.camera import CameraWorker, Report
from stream_svp.daemon.settings import Settings
from stream_svp.model import Model
from stream_svp.mqtt.broker import Broker
from stream_svp.mqtt.outbox import Outbox
from stream_svp.mqtt.publisher import Publisher
from stream_svp.mqtt.topics import Topics
from stream_svp.video import check_source

log = logging.getLogger(__name__)

DRAIN_SECONDS = 5.0


async def serve(settings: Settings, stop: asyncio.Event) -> None:
    """Run until `stop` is set, or until every source has ended and all is acknowledged."""
    sources = [camera.source.get_secret_value() for camera in settings.cameras.values()]
    for source in sources:
        check_source(source)
    models = {path: Model.load(path) for path in {each.model for each in settings.cameras.values()}}
    topics = Topics(settings.mqtt.prefix)
    broker = Broker.from_url(settings.mqtt.url.get_secret_value(), settings.mqtt.version)
    loop = asyncio.get_running_loop()

    with closing(Outbox(settings.state_dir)) as outbox:
        instance = settings.instance or f"{socket.gethostname()}-{outbox.identity[:6]}"
        publisher = Publisher(outbox, broker, topics, settings.mqtt.payload, instance)

        async def store(report: Report) -> None:
            outbox.add(report.events)
            status = "online" if report.online else "offline"
            publisher.retain(topics.camera(report.camera, "status"), status)
            publisher.wake()

        def send(report: Report) -> None:
            asyncio.run_coroutine_threadsafe(store(report), loop).result()

        workers = []
        for name, camera in settings.cameras.items():
            model = models[camera.model].tuned(
                beam=camera.beam, max_lag=camera.max_lag, sensitivity=camera.sensitivity
            )
            workers.append(CameraWorker(name, camera, model, send))
            await store(Report(name, online=False))
            for label in model.labels:
                publisher.retain(topics.state(name, label), "OFF")
        await _supervise(workers, publisher, stop, batch=not any(map(urls.is_url, sources)))
        if outbox.depth:
            log.warning("%d events wait in %s for the next run", outbox.depth, settings.state_dir)


async def _supervise(
    workers: list[CameraWorker], publisher: Publisher, stop: asyncio.Event, batch: bool
) -> None:
    halt = threading.Event()
    publishing = asyncio.create_task(publisher.run(give_up_if_refused=batch))
    stopping = asyncio.create_task(stop.wait())
    with ThreadPoolExecutor(len(workers), "camera") as threads:
        running = [asyncio.wrap_future(threads.submit(worker.run, halt)) for worker in workers]
        cameras = asyncio.gather(*running, return_exceptions=True)
        for each in running:
            each.add_done_callback(_report_failure)
        await _first_of(cameras, publishing, stopping)
        halt.set()
        failures = [result for result in await cameras if result]

    publisher.close()
    await _first_of(publishing, stopping)
    stopping.cancel()
    with suppress(TimeoutError):
        await asyncio.wait_for(publishing, DRAIN_SECONDS)
    if failures:
        raise failures[0]


async def _first_of(*futures: asyncio.Future[Any]) -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)


def _report_failure(worker: asyncio.Future[None]) -> None:
    if error := worker.exception():
        log.error("a camera has stopped for good: %s", error)
