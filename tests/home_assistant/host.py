"""Keep a real Home Assistant running for another test, which `servers.HomeAssistant` drives.

Its own test plugin is the shortest way to start one. Each change of state goes to the file
`changes`, and each line of `calls` is a service to call, or an event to fire. Automations are
read from `automations.json`, and what they send through `notify.phone` goes to `notifications`.
"""

import asyncio
import json
import os
from pathlib import Path
from unittest.mock import Mock

from homeassistant.components.image import async_get_image
from homeassistant.core import callback
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockConfigEntry


async def test_host(hass, socket_enabled):
    folder, port = Path(os.environ["HOST_FOLDER"]), int(os.environ["BROKER_PORT"])
    hass.config.config_dir = str(folder)
    (folder / "configuration.yaml").touch()
    hass.config.components.update({"http", "file_upload"})
    hass.http = Mock()  # the image platform registers its views, but no port is opened

    def write_change(event):
        state = event.data["new_state"]
        change = {"entity": event.data["entity_id"], "state": state and state.state}
        with (folder / "changes").open("a") as file:
            print(json.dumps(change | {"attributes": state and state.attributes}), file=file)

    hass.bus.async_listen("state_changed", callback(write_change))
    data = {"broker": "127.0.0.1", "port": port, "protocol": "5"}
    entry = MockConfigEntry(domain="mqtt", version=2, data=data)
    entry.add_to_hass(hass)
    assert await hass.config_entries.async_setup(entry.entry_id)

    def write_notification(call):
        with (folder / "notifications").open("a") as file:
            print(json.dumps(dict(call.data)), file=file)

    hass.services.async_register("notify", "phone", callback(write_notification))
    if automations := json.loads((folder / "automations.json").read_text()):
        assert await async_setup_component(hass, "automation", {"automation": automations})

    made = 0
    while True:  # until it is killed
        calls = (folder / "calls").read_text().split("\n")[:-1]
        for domain, service, entity in map(str.split, calls[made:]):
            if domain == "event":
                hass.bus.async_fire(service, {"action": entity})
            elif domain == "image":
                image = await async_get_image(hass, entity)
                (folder / "image.new").write_bytes(image.content)
                (folder / "image.new").replace(folder / "image")
            else:
                data = {"entity_id": entity}
                await hass.services.async_call(domain, service, data, blocking=True)
        made = len(calls)
        devices = device_registry.async_entries_for_config_entry(
            device_registry.async_get(hass), entry.entry_id
        )
        known = [device.name for device in devices] + list(entity_registry.async_get(hass).entities)
        (folder / "registry.new").write_text(json.dumps(known))
        (folder / "registry.new").replace(folder / "registry")
        await asyncio.sleep(0.1)
