"""Gear meshes, winches, the ports through which networks drive bodies, and the moving of bodies."""
