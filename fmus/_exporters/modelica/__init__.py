"""A network as a Modelica package."""
