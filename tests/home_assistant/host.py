"""Keep a real Home Assistant running for another test, which `servers.HomeAssistant` drives.

Its own test plugin is the shortest way to start one. Each change of state goes to the file
`changes`, and each line of `calls` is a service to call.
"""

import asyncio
import json
import os
from pathlib import Path

from homeassistant.core import callback
from homeassistant.helpers import device_registry, entity_registry
from pytest_homeassistant_custom_component.common import MockConfigEntry


async def test_host(hass, socket_enabled):
    folder, port = Path(os.environ["HOST_FOLDER"]), int(os.environ["BROKER_PORT"])
    hass.config.config_dir = str(folder)
    (folder / "configuration.yaml").touch()
    hass.config.components.update({"http", "file_upload"})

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

    made = 0
    while True:  # until it is killed
        calls = (folder / "calls").read_text().split("\n")[:-1]
        for domain, service, entity in map(str.split, calls[made:]):
            await hass.services.async_call(domain, service, {"entity_id": entity}, blocking=True)
        made = len(calls)
        devices = device_registry.async_entries_for_config_entry(
            device_registry.async_get(hass), entry.entry_id
        )
        known = [device.name for device in devices] + list(entity_registry.async_get(hass).entities)
        (folder / "registry.new").write_text(json.dumps(known))
        (folder / "registry.new").replace(folder / "registry")
        await asyncio.sleep(0.1)
