# The routes under /v1/mcp/, which are added to openapi.yaml.
paths:
  /mcp/tools:
    post:
      operationId: listMcpTools
      summary: List the tools that an agent offers to MCP clients. It changes nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [agent]
              additionalProperties: false
              properties:
                agent: { type: string, minLength: 1, maxLength: 200 }
                requester: { type: [string, "null"], description: A user's id. By default the token's only one. }
      responses:
        "200":
          description: The tools as they are now.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/McpTools" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /mcp/calls:
    post:
      operationId: callMcpTool
      summary: Call a tool. The same call again rejoins this one, until its outcome is collected or stale.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewMcpCall" }
      responses:
        "201": &call
          description: The call as it stands.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/McpCall" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /mcp/calls/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: readMcpCall
      summary: Read a call, with its outcome once it has one.
      parameters:
        - { name: wait, in: query, description: Seconds to wait while it is pending. At most 25 count., schema: { type: number, minimum: 0 } }
      responses:
        "200": *call
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /mcp/calls/{id}/collect:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: collectMcpCall
      summary: Say that the client has the outcome, so that the same call is a new one. A pending call is unchanged.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [claim]
              additionalProperties: false
              properties:
                claim: { type: string, minLength: 1, maxLength: 200, description: Random. Any other claim then gets 409. }
      responses:
        "200": *call
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
schemas:
  McpTools:
    type: object
    required: [agent, tools, absent_servers]
    properties:
      agent: { type: string }
      absent_servers: { type: array, items: { type: string }, description: Its MCP servers whose tools are still to come. }
      tools:
        type: array
        items:
          type: object
          required: [name, description, schema, approval, risk]
          properties:
            name: { type: string }
            description: { type: string }
            schema: { type: object, description: The JSON Schema of its arguments. }
            approval: { enum: [always, sometimes, never] }
            risk: { enum: [low, medium, high, critical, null] }
  NewMcpCall:
    type: object
    required: [agent, tool, client, session]
    additionalProperties: false
    properties:
      agent: { type: string, minLength: 1, maxLength: 200 }
      requester: { type: [string, "null"], description: A user's id. By default the token's only one. }
      tool: { type: string, minLength: 1, maxLength: 200 }
      arguments: { type: object }
      client: { type: string, minLength: 1, maxLength: 200, examples: [Claude Code] }
      session: { type: string, minLength: 1, maxLength: 200, description: Calls that share one share a Slack thread. }
      folder: { type: string, maxLength: 4096 }
      user: { type: string, maxLength: 200, description: The login on the client's machine. }
  McpCall:
    type: object
    required: [id, status, tool, waits_for, text, approved_by, files, asked_at, kept_for, link]
    properties:
      id: { type: string }
      status: { enum: [pending, ok, error, rejected, responded, expired, refused, cancelled, failed] }
      tool: { type: string }
      waits_for: { enum: [approval, question, unknown_outcome, timer, operator, outage, tool, null] }
      text: { type: [string, "null"], description: "The result, or why there is none, in words for a model." }
      approved_by: { type: array, items: { type: string } }
      files: { type: array, items: { type: string }, description: The names of those that the tool posted in Slack. }
      asked_at: { type: string, format: date-time }
      kept_for: { type: [number, "null"], description: "Seconds until its outcome, if uncollected, is stale." }
      link: { type: [string, "null"] }
      rejoined: { type: boolean, description: Whether this request found the call already made. }
