"""Torsional vibration: modes, forced responses, and what excites them."""
