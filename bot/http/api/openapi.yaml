openapi: 3.1.0
info:
  title: Signoff
  version: "1"
  description: Ask people in Slack for approval, start agents, and send them signals. The API never decides.
servers:
  - url: /v1
security:
  - token: []
paths:
  /approvals:
    post:
      operationId: askForApproval
      summary: Post an approval card. Once it is approved, the caller runs the action.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewApproval" }
      responses:
        "201": { $ref: "#/components/responses/Approval" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /approvals/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: readApproval
      summary: Read an approval. A status other than pending is final.
      parameters:
        - $ref: "#/components/parameters/Wait"
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /approvals/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: cancelApproval
      summary: Withdraw a pending approval. Any other is returned unchanged.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                reason: { type: string }
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /threads:
    post:
      operationId: startThread
      summary: Start an agent.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewThread" }
      responses:
        "201": { $ref: "#/components/responses/Thread" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /threads/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: readThread
      summary: Read a thread. Secrets are masked.
      responses:
        "200": { $ref: "#/components/responses/Thread" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
  /threads/{id}/signals/{name}:
    parameters:
      - name: id
        in: path
        required: true
        description: The thread's id, or a reference that one of its tools added.
        schema: { type: string }
      - { name: name, in: path, required: true, schema: { type: string } }
    post:
      operationId: sendSignal
      summary: Send a signal. It needs an Idempotency-Key or, when signed, a webhook-id.
      security:
        - token: []
        - signature: []
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Signal" }
      responses:
        "200": { $ref: "#/components/responses/Receipt" }
        "202": { $ref: "#/components/responses/Receipt" }
        "409": { $ref: "#/components/responses/Receipt" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
webhooks:
  approval:
    post:
      summary: An approval's outcome, sent to SIGNOFF_CALLBACK_URL until it answers 2xx.
      security:
        - signature: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [type, timestamp, data]
              properties:
                type: { type: string, pattern: "^approval\\.(approved|rejected|responded|expired|cancelled)$" }
                timestamp: { type: string, format: date-time }
                data: { $ref: "#/components/schemas/Approval" }
      responses:
        2XX: { description: Received. }
components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: "One from `signoff tokens create`, or SIGNOFF_API_TOKEN. Outside its rights it gets 403." }
    signature: { type: apiKey, in: header, name: webhook-signature, description: Standard Webhooks }
  parameters:
    Id: { name: id, in: path, required: true, schema: { type: string } }
    Wait:
      name: wait
      in: query
      description: Seconds to hold the reply while it is pending. Over 25 counts as 25. It may come sooner, so ask again.
      schema: { type: number, minimum: 0 }
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: A repeat with this key changes nothing, while its thread is open and for 30 days after.
      schema: { type: string, minLength: 1, maxLength: 255 }
  responses:
    Approval:
      description: The approval as it stands.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Approval" }
    Thread:
      description: The thread as it stands.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Thread" }
    Receipt:
      description: What became of the signal.
      content:
        application/json:
          schema:
            type: object
            required: [thread, status]
            properties:
              thread: { type: string }
              status: { enum: [accepted, duplicate, refused] }
              error: { type: string }
    Error:
      description: Nothing changed, unless a 503 came while the commit was under way. Retry a 429 or 503 with the same key.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: { type: string }
  schemas:
    NewApproval:
      type: object
      required: [action]
      additionalProperties: false
      properties:
        action: { type: string, minLength: 1, maxLength: 200, examples: [deploy] }
        arguments: { type: object }
        channel: { type: [string, "null"], description: A channel's id. Needed unless the token has just one., examples: [C012AB3CD] }
        description: { type: [string, "null"], description: Words for the card. }
        requester: { type: [string, "null"], description: A user's id. They can't approve it themselves. }
        schema: { type: [object, "null"], description: The JSON Schema that the arguments and any edit must fit. Its defaults are not filled in. }
        policy: { type: [string, "null"], description: A named policy. By default one of SIGNOFF_APPROVERS decides. }
        facts:
          type: object
          description: By label. The card shows them as the caller's, until an edit puts them out of date.
          maxProperties: 50
          additionalProperties: { $ref: "#/components/schemas/Fact" }
    Fact:
      oneOf:
        - type: [string, number, boolean]
        - type: object
          required: [diff]
          additionalProperties: false
          properties:
            diff:
              type: object
              required: [before, after]
              additionalProperties: false
              properties:
                before: { type: [string, "null"], description: Null where there is nothing yet. }
                after: { type: [string, "null"], description: An argument that equals it is shown only as this diff. }
        - type: object
          required: [table]
          additionalProperties: false
          properties:
            table: { type: array, items: { anyOf: [{ type: object }, { type: array, items: {} }] } }
            columns: { type: array, items: { type: string }, description: A header for rows that are arrays. }
    Approval:
      type: object
      required: [id, status, action, arguments, edited, requester, decided_by, reason, link]
      properties:
        id: { type: string }
        status: { enum: [pending, approved, rejected, responded, expired, cancelled] }
        action: { type: string }
        arguments: { type: object, description: "Run these, which an approver may have edited." }
        edited: { type: boolean }
        requester: { type: [string, "null"] }
        decided_by: { type: array, items: { type: string } }
        reason: { type: [string, "null"], description: "A rejection's reason, or the words of a response." }
        link: { type: [string, "null"] }
    NewThread:
      type: object
      required: [request]
      additionalProperties: false
      properties:
        request: { type: string }
        channel: { type: [string, "null"], description: Needed unless the token has just one., examples: [C012AB3CD] }
        agent: { type: [string, "null"], description: Needed if there are several entry agents. }
        requester: { type: [string, "null"], description: A user's id. The thread has their scopes. }
    Thread:
      type: object
      required: [id, status, agent, owner, requester, step, state, waits_for, answer, error, link]
      properties:
        id: { type: string }
        status: { enum: [starting, running, waiting, parked, held, done, failed, cancelled] }
        agent: { type: string }
        owner: { type: string }
        requester: { type: [string, "null"] }
        step: { type: [string, "null"] }
        state: { type: object }
        waits_for:
          type: array
          items:
            type: object
            required: [kind, tool, arguments, signals]
            properties:
              kind: { enum: [approval, unknown_outcome, suspension, question, signal, timer] }
              tool: { type: [string, "null"] }
              arguments: { type: object }
              signals: { type: array, items: { type: string } }
        answer: { type: [string, "null"] }
        error: { type: [string, "null"] }
        link: { type: [string, "null"] }
    Signal:
      type: object
      additionalProperties: false
      properties:
        data: { type: object, description: The payload. }
        payload: { type: object, description: Another name for data. }
        timestamp: { type: [string, "null"], format: date-time, description: When it happened. }
        type: { type: [string, "null"], description: Ignored. }
