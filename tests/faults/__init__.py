"""The real daemon, in a simulated world that keeps breaking. See docs/architecture.md.

Everything runs in one thread, on a virtual clock, and every choice comes from one seed.

    timeline, loop       virtual time; processes and an asyncio loop that sleep in it
    disk, sqlite_hooks   a disk that knows what has been synced, and can refuse or tear any write
    broker               an MQTT broker, and the network to it
    phones               a push service, and what must hold of messages and of the history
    cameras              cameras, and workers that run the real `Camera`
    site                 the computer: it gives those to `serve`
    faults, scenarios    what goes wrong, and when
    checker              what must hold; it imports nothing of the product
    bugs                 mistakes to plant, which the checker must catch
"""
