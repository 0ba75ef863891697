"""From a code object to its syntax tree, with its scopes and the liveness of its variables."""
