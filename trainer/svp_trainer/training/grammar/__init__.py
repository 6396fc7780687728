"""The order of an action's steps, where they lie in an example, and the rules that say so."""
