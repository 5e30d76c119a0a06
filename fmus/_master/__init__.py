"""Steps native models, loaded FMUs and components together."""
