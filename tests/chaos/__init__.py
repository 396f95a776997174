"""Real processes under faults, judged from outside. Run it with: make chaos

`workload` says what is asked, `company` holds the agents, `people` act in Slack, `faults` break
things in a `cluster`, and `judge` compares the tools' effects with what people did and were told.
"""
