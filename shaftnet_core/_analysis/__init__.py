"""Questions about a network: its linear model, modes, summary and diagram."""
