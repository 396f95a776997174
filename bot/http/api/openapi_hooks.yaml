# The routes under /v1/hooks/, which are added to openapi.yaml.
paths: {}
schemas: {}
