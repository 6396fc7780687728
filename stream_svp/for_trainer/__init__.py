"""All that the trainer may use of the runtime's insides, by topic. It is no promise to users.

Beside these modules, the trainer imports only `errors`, `events`, `frames`, `model`, the plumbing
in `files`, `numeric`, `parallel` and `urls`, and the options and terminal of `cli`. import-linter
holds it to that, so whatever is not named here can change without a look at the trainer.
"""
