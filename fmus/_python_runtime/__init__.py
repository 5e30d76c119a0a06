"""What runs inside an exported Python FMU."""
