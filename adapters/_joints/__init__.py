"""Joints between bodies: branches of MuJoCo's trees where they can be, and rows otherwise."""
