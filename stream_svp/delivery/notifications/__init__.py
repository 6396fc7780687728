"""Tell people, through any service that Apprise knows.

The `notifier` sends the `recipients` what each incident owes them, and their `daily` report.
`wording` writes the messages, and `sending` is all that touches Apprise.
"""
