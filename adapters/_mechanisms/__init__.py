"""Gear meshes and winches, and the ports through which networks drive them and the joints."""
