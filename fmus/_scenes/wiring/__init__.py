"""Shares a scene's things among its FMUs, and connects their ports."""
