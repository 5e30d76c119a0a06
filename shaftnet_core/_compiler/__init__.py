"""From a checked model to the kernel's tables."""
