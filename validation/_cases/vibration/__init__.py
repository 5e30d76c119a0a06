"""Torsional vibration: forced responses, and what excites them."""
