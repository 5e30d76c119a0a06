"""Cases of gearboxes, couplings, sources and hoists."""
