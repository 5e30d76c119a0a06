"""Cars and a cell against measurements and FASTSim, from data that the user supplies."""
