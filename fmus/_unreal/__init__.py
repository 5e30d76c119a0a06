"""Reads a level that the Unreal editor exported as text, into the keys of a scene."""
