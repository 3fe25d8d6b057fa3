"""What the methods of graphs, and the commands on models, know of ops and calls."""
