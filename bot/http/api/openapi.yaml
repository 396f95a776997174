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
    get:
      operationId: listThreads
      summary: List or search the token's own threads, newest first.
      parameters:
        - { name: q, in: query, description: "Words, phrases in quotes or a reference. A thread must have them all.", schema: { type: string, maxLength: 500 } }
        - { name: status, in: query, description: "The thread's status.", schema: { type: string } }
        - { name: agent, in: query, description: "An agent that it began with or was handed to.", schema: { type: string } }
        - { name: owner, in: query, description: "The agent that has it now.", schema: { type: string } }
        - { name: step, in: query, description: "The step that it is at.", schema: { type: string } }
        - { name: requester, in: query, description: "A user's id.", schema: { type: string } }
        - { name: tool, in: query, description: "A tool that it called.", schema: { type: string } }
        - { name: approver, in: query, description: "A user who voted on that call, or a user or group that it awaits.", schema: { type: string } }
        - { name: approval, in: query, description: "That call's state: pending, approved, edited, rejected, responded, expired or cancelled.", schema: { type: string } }
        - { name: handed_from, in: query, description: "An agent that handed it off.", schema: { type: string } }
        - { name: handed_to, in: query, description: "The agent that took that handoff.", schema: { type: string } }
        - { name: since, in: query, description: "The first day on which it may have begun, in UTC.", schema: { type: string, format: date } }
        - { name: until, in: query, description: "The last such day.", schema: { type: string, format: date } }
        - { name: limit, in: query, description: "The most threads on a page.", schema: { type: integer, minimum: 1, maximum: 100, default: 20 } }
        - { name: after, in: query, description: "The `next` of the page before.", schema: { type: string } }
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ThreadPage" }
        4XX: { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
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
        approvals:
          type: array
          description: One for each call that has had a card.
          items:
            type: object
            required: [tool, status, edited, approvers]
            properties:
              tool: { type: string }
              status: { enum: [pending, approved, rejected, responded, expired, cancelled] }
              edited: { type: boolean }
              approvers: { type: array, items: { type: string }, description: "Who voted or decided, and whom it still awaits." }
        handoffs:
          type: array
          items:
            type: object
            required: [from, to, at, receipt]
            properties:
              from: { type: string }
              to: { type: string }
              at: { type: string, format: date-time }
              receipt: { type: [object, "null"], description: Null once retention has erased it. }
        answer: { type: [string, "null"] }
        error: { type: [string, "null"] }
        link: { type: [string, "null"] }
    ThreadPage:
      type: object
      required: [threads, next, notes]
      properties:
        threads:
          type: array
          items:
            type: object
            required: [id, status, agent, owner, requester, step, title, created_at, updated_at, link]
            properties:
              id: { type: string }
              status: { enum: [starting, running, waiting, parked, held, done, failed, cancelled] }
              agent: { type: string }
              owner: { type: string }
              requester: { type: [string, "null"] }
              step: { type: [string, "null"] }
              title: { type: string, description: "The start of the request, with secrets masked." }
              created_at: { type: string, format: date-time }
              updated_at: { type: string, format: date-time }
              link: { type: [string, "null"] }
        next: { type: [string, "null"], description: Send it as `after` for the next page. Null on the last. }
        notes: { type: array, items: { type: string }, description: "What the search may have missed, in sentences." }
    Signal:
      type: object
      additionalProperties: false
      properties:
        data: { type: object, description: The payload. }
        payload: { type: object, description: Another name for data. }
        timestamp: { type: [string, "null"], format: date-time, description: When it happened. }
        type: { type: [string, "null"], description: Ignored. }
