"""The FMI file format, read and written."""
