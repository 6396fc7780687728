"""Make the manual's picture of the board: its real page, in Chromium, with made-up rooms.

python benchmarks/board_picture.py
"""

import asyncio
import random
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer
from playwright.async_api import Page, async_playwright

from stream_svp.web import pages

PICTURE = Path(__file__).parents[1] / "docs/pictures/board.png"
NOW = 1_775_011_320.0


def made_up_state(count: int) -> dict:
    """A night in a care home, with at least 9 rooms. Room 4 rings."""
    chance, rooms = random.Random(3), []
    for number in range(1, count + 1):
        state = chance.choices(["in_bed", "up", "empty"], [6, 2, 2])[0]
        rooms.append(
            {
                "camera": f"room{number}",
                "title": f"Room {number}",
                "views": [f"room{number}"],
                "state": state,
                "since": NOW - chance.uniform(200, 1500 if state == "up" else 20_000),
                "labels": [],
                "people": int(state != "empty"),
                "reason": None,
                "paused_until": None,
                "is_turned": False,
                "regions": [],
            }
        )
    rooms[3] |= {"state": "on_floor", "since": NOW - 48, "people": 1}
    rooms[6] |= {"state": "blind", "since": NOW - 130, "reason": "camera_lost", "people": None}
    rooms[8] |= {"state": "paused", "paused_until": NOW + 1320, "people": None}
    alarm = {"id": "a", "camera": "room4", "name": "fallen", "since": NOW - 48, "live": True}
    return {
        "time": NOW,
        "alarms": [alarm | {"title": "Room 4", "text": "Someone is on the floor"}],
        "answered": [],
        "rooms": rooms,
        "problems": ["room7 is offline"],
    }


@asynccontextmanager
async def board_of(count: int) -> AsyncIterator[Page]:
    async def state(_: web.Request) -> web.Response:
        return web.json_response(made_up_state(count))

    app = web.Application()
    app.router.add_get("/api/state", state)
    pages.add_page(app, Path(pages.__file__).parent, "board/*")
    async with TestServer(app) as server, async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--disable-background-networking"],
        )
        page = await browser.new_page(
            viewport={"width": 900, "height": 560},
            reduced_motion="reduce",
            locale="en-GB",
            timezone_id="UTC",
        )
        await page.goto(str(server.make_url("/")))
        yield page


async def main() -> None:
    async with board_of(15) as page:
        await page.get_by_text("No sound").click()
        await page.wait_for_selector(".silent", state="hidden")
        await page.screenshot(path=PICTURE)


if __name__ == "__main__":
    asyncio.run(main())
