"""The forward and reverse transforms. Both map the IR into the same IR, so they nest."""
