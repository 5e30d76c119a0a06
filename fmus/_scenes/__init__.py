"""From a scene's file to its FMUs and their wiring, and the `Scene` that runs them."""
