"""Reading an SSP 1.0 archive: its system, and the parameters that it binds."""
