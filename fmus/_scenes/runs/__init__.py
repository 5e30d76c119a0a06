"""Runs a scene's layout, and reads its outputs, events, ledger and coupling errors."""
