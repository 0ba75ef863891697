"""From lowered IR to machine code, through LLVM."""
