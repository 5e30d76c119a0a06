"""Users' own blocks and driveline modules, and the components that run them."""
