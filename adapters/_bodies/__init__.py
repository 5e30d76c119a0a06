"""Rigid and soft bodies, stepped by MuJoCo, and the interface of what acts on them."""
