"""The model language: parameters, inputs, signals, tables and charts, and their compilation."""
