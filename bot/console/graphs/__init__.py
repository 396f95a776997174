"""Drawing an agent's graph for templates/graph.html: where each part goes, and how it is marked."""
