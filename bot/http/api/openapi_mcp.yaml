# The routes under /v1/mcp/, which are added to openapi.yaml.
paths: {}
schemas: {}
