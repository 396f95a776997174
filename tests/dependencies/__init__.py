"""What pyproject.toml says of the dependencies is true."""
