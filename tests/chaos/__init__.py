"""Real processes under faults, judged from outside. Run it with: make chaos

`workload` says what is asked, `company` holds the agents, `people` act in `slack`, `clients` are
hooks and MCP clients, and `faults` break things in a `cluster`. The `judge` compares the tools'
effects with what people did and were told, and `mix` checks that each kind of work happened.
"""
