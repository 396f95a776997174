# The routes under /v1/hooks/, which are added to openapi.yaml.
paths:
  /hooks/rules:
    get:
      operationId: readHookRules
      summary: What the rules for coding agents match, in order. Their policies are left out.
      responses:
        "200":
          description: The rules.
          content:
            application/json:
              schema:
                type: object
                required: [rules]
                properties:
                  rules: { type: array, items: { $ref: "#/components/schemas/HookRule" } }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /hooks/calls:
    post:
      operationId: askAboutHookCall
      summary: Ask about a coding agent's call. The same call rejoins its approval until that is collected or stale.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewHookCall" }
      responses:
        "200":
          description: No gate applies, so the client's own rules do.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: { const: unmatched }
        "201": { $ref: "#/components/responses/Approval" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /hooks/calls/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: readHookCall
      summary: Read a call's approval. Collect it before acting on it.
      parameters:
        - $ref: "#/components/parameters/Wait"
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /hooks/calls/{id}/collect:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: collectHookCall
      summary: Take a call's outcome, once. 409 means that it is spent or over an hour old, so make the call again.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [claim]
              additionalProperties: false
              properties:
                claim: { type: string, minLength: 1, maxLength: 200, description: A random value. Only a repeat with the same one gets the outcome again. }
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
schemas:
  HookRule:
    type: object
    required: [tool, matches, asks]
    additionalProperties: false
    properties:
      tool: { type: array, items: { type: string }, description: Globs. }
      matches: { type: object, additionalProperties: { type: array, items: { type: string } }, description: Globs by argument. }
      asks: { type: boolean }
  NewHookCall:
    type: object
    required: [client, tool, client_tool]
    additionalProperties: false
    properties:
      client: { enum: [claude, codex, gemini] }
      session: { type: string, maxLength: 200, description: One session's calls share a Slack thread. }
      folder: { type: string, maxLength: 4096 }
      user: { type: string, maxLength: 200, description: The login on the client's machine. }
      tool: { type: string, minLength: 1, maxLength: 200, description: "shell, edit, mcp__SERVER__TOOL, or else the client's own name." }
      client_tool: { type: string, minLength: 1, maxLength: 200 }
      arguments: { type: object, description: "For shell, command is one string." }
      paths: { type: array, items: { type: string, maxLength: 4096 }, description: The files of an edit. }
      editable: { type: array, items: { type: string }, description: The arguments whose edit can reach the client exactly. }
      secrets: { type: array, items: { type: string, minLength: 8 }, description: Text in the arguments or facts that is masked wherever people see it. }
      facts:
        type: object
        maxProperties: 50
        additionalProperties: { $ref: "#/components/schemas/Fact" }
