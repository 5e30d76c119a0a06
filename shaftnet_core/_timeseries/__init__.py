"""Values over time: time grids, input tables, CSV files and result Datasets."""
