"""The web console: pages that parse a request, call a use case, and render its views."""
