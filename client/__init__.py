"""What runs on a caller's machine. It needs an address and a token, and none of the server."""
