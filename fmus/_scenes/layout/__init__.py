"""From a scene's keys, or an SSP, to its checked `Layout`: its members and their connections."""
