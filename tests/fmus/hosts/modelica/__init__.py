"""The Modelica block."""
