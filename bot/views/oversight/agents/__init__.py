"""What agents, policies and hooks may do, as a reviewer reads it. Nothing here runs their code."""
