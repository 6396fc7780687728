from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_svp.errors import InputError, SvpError

if TYPE_CHECKING:
    from stream_svp.settings.notify import NotifySettings


def notify(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The daemon's TOML file.")],
    to: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this one; repeat for more.")
    ] = None,
) -> None:
    """Send everyone a test message, and say who could not be reached."""
    import asyncio

    from stream_svp.settings.notify import Notifying
    from stream_svp.settings.values import read_toml

    everyone = Notifying.checked(read_toml(config), config).notify
    if not everyone:
        raise InputError(f"{config} names nobody to tell; add [notify.NAME] with a url")
    for name in to or ():
        if name not in everyone:
            raise InputError(f"{config} has no [notify.{name}], only {', '.join(everyone)}")
    chosen = {name: everyone[name] for name in to or everyone}
    if missed := asyncio.run(_send_to_all(chosen)):
        raise SvpError(f"could not reach {', '.join(missed)}")


async def _send_to_all(recipients: dict[str, "NotifySettings"]) -> list[str]:
    """Returns those who could not be reached."""
    import asyncio

    from stream_svp.delivery.notifications.recipients import Message
    from stream_svp.delivery.notifications.sending import send

    async def is_reached(name: str, url: str) -> bool:
        body = f"This is only a test. The messages for {name} will come here."
        problem = await send(url, Message("A test of stream-svp", body))
        print(f"{name}: {problem or 'sent'}", flush=True)
        return problem is None

    attempts = (is_reached(name, one.url.get_secret_value()) for name, one in recipients.items())
    outcomes = zip(recipients, await asyncio.gather(*attempts), strict=True)
    return [name for name, was_reached in outcomes if not was_reached]
