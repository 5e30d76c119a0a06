"""One running kernel: stepping it, setting its fields and reading its outputs."""
